//! Listing the photos to train on, before any is opened.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fseb_data::photo::{ClassFolders, Listing, is_named_as_split};

use super::settings::PhotoSettings;
use crate::error::{At, Result};
use crate::train::log::Log;
use crate::words::counted;

/// At most this many unrelated photos are used.
const MOST_UNRELATED: usize = 2000;

pub(super) struct PhotoFile {
    pub path: PathBuf,
    pub usage: Usage,
    /// An unrelated photo has no class.
    pub class: Option<String>,
    /// The photos of a group stay on one side of every split.
    pub group: Option<String>,
}

/// What a photo is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Training,
    Validation,
    /// It is a context point.
    Unrelated,
}

pub(super) struct LabelledFile {
    pub path: PathBuf,
    pub class: String,
    pub group: Option<String>,
}

impl LabelledFile {
    pub(super) fn used_for(self, usage: Usage) -> PhotoFile {
        PhotoFile { path: self.path, usage, class: Some(self.class), group: self.group }
    }
}

/// Lists the training photos, then those for validation, and then the unrelated ones.
pub(super) fn list_from_folders(root: &Path, settings: &PhotoSettings, log: &Log) -> Result<Vec<PhotoFile>> {
    let mut folders = ClassFolders::of(root)?;
    if let Some(folder) = &settings.validation {
        let given = ClassFolders::of(folder)?;
        let given = [given.validation, given.test, given.training].into_iter().find(|photos| !photos.is_empty());
        let replaced = std::mem::replace(&mut folders.validation, given.unwrap_or_default());
        folders.unused.extend(replaced.into_iter().map(|(path, _)| path));
    }
    mention_files_left_out(&folders, log);
    let classes: BTreeSet<_> = folders.training.iter().map(|(_, class)| class).collect();
    for class in classes.into_iter().filter(|class| is_named_as_split(class)) {
        log.warn(format!(
            "the folder {class:?} is trained on as a class; if its photos are to be held out, move it away"
        ));
    }

    let mut files = Vec::new();
    for (photos, usage) in [(folders.training, Usage::Training), (folders.validation, Usage::Validation)] {
        files.extend(photos.into_iter().map(|(path, class)| LabelledFile { path, class, group: None }.used_for(usage)));
    }
    files.extend(list_unrelated(settings, log)?);
    Ok(files)
}

pub(super) fn list_unrelated(settings: &PhotoSettings, log: &Log) -> Result<Vec<PhotoFile>> {
    let Some(folder) = &settings.unrelated else { return Ok(Vec::new()) };
    let paths = Listing::of(folder)?.photos;
    if paths.is_empty() {
        return Err(format!("{} takes a folder of photos, and there are no photos here", log.wording.name("context")))
            .at(folder);
    }
    let step = paths.len().div_ceil(MOST_UNRELATED);
    let unrelated = |path| PhotoFile { path, usage: Usage::Unrelated, class: None, group: None };
    Ok(paths.into_iter().step_by(step).map(unrelated).collect())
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
