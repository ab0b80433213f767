//! Listing the photos to train on, before any is opened.

use std::path::{Path, PathBuf};

use fseb_data::photo::{ClassFolders, Listing};

use super::settings::PhotoSettings;
use crate::error::{At, Result};
use crate::train::log::Log;
use crate::words::counted;

/// At most this many unrelated photos are used.
const MOST_UNRELATED: usize = 2000;

pub(super) struct PhotoFile {
    pub path: PathBuf,
    pub usage: Usage,
}

/// What a photo is for.
pub(super) enum Usage {
    Training {
        class: String,
    },
    Validation {
        class: String,
    },
    /// It is a context point.
    Unrelated,
}

/// Lists the training photos, then those for validation, and then the unrelated ones.
pub(super) fn list_photos(root: &Path, settings: &PhotoSettings, log: &Log) -> Result<Vec<PhotoFile>> {
    let mut folders = ClassFolders::of(root)?;
    if let Some(folder) = &settings.validation {
        let given = ClassFolders::of(folder)?;
        let given = [given.validation, given.test, given.training].into_iter().find(|photos| !photos.is_empty());
        let replaced = std::mem::replace(&mut folders.validation, given.unwrap_or_default());
        folders.unused.extend(replaced.into_iter().map(|(path, _)| path));
    }
    mention_files_left_out(&folders, log);

    let mut files = Vec::new();
    for (path, class) in folders.training {
        files.push(PhotoFile { path, usage: Usage::Training { class } });
    }
    for (path, class) in folders.validation {
        files.push(PhotoFile { path, usage: Usage::Validation { class } });
    }
    if let Some(folder) = &settings.unrelated {
        let paths = Listing::of(folder)?.photos;
        if paths.is_empty() {
            return Err(format!("there are no photos in the folder of {}", log.wording.name("context"))).at(folder);
        }
        let step = paths.len().div_ceil(MOST_UNRELATED);
        files.extend(paths.into_iter().step_by(step).map(|path| PhotoFile { path, usage: Usage::Unrelated }));
    }
    Ok(files)
}

fn mention_files_left_out(folders: &ClassFolders, log: &Log) {
    if !folders.test.is_empty() {
        let photos = counted(folders.test.len(), "photo");
        log.note(format!("the {photos} of the test folder are left for `fseb evaluate`"));
    }
    if let Some(first) = folders.strays.first() {
        let files = counted(folders.strays.len(), "file");
        log.note(format!("passed over {files} that are not photos, such as {}", first.display()));
    }
    if let Some(first) = folders.unused.first() {
        let photos = counted(folders.unused.len(), "photo");
        log.warn(format!(
            "did not use {photos} outside the folders of training and validation classes, such as {}",
            first.display()
        ));
    }
}
