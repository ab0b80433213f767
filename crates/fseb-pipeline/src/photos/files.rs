//! Listing the photos to train on, before any is opened.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use fseb_error::{At, Result};
use fseb_message::{Message, counted, message};
use fseb_photo::{ClassFolders, Listing, is_named_as_split};
use fseb_prepare::Log;

use super::settings::PhotoSettings;

/// At most this many unrelated photos are used.
const MOST_UNRELATED: usize = 2000;

pub(super) struct PhotoFile {
    pub path: PathBuf,
    /// What the model calls it.
    pub name: String,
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

/// A photo to train on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LabelledPhoto {
    /// Where its file is. The model does not keep this.
    pub path: PathBuf,
    /// What the model calls it in its report, its audit and its explanations, such as its path within a data set.
    pub name: String,
    /// The name of its class. For a model of tags, it holds those as the cell of a table does, and is empty if there are none.
    pub class: String,
}

impl LabelledPhoto {
    pub(super) fn used_for(self, usage: Usage) -> PhotoFile {
        PhotoFile { path: self.path, name: self.name, usage, class: Some(self.class), group: None }
    }
}

/// Names each photo by its path from `folder`. Those elsewhere are named from the last folder that they all are in.
pub(super) fn named_from(folder: &Path, photos: Vec<(PathBuf, String)>) -> Vec<LabelledPhoto> {
    let is_inside = |path: &Path| path.strip_prefix(folder).is_ok_and(Path::is_relative);
    let elsewhere: Vec<_> = photos.iter().map(|(path, _)| path.as_path()).filter(|path| !is_inside(path)).collect();
    let holds_all = |folder: &&Path| elsewhere.iter().all(|path| path.starts_with(folder));
    let shared = elsewhere.first().and_then(|first| first.ancestors().skip(1).find(holds_all));
    let above = shared.map(|shared| shared.parent().unwrap_or(shared).to_owned()).unwrap_or_default();
    let with_name = |(path, class): (PathBuf, String)| {
        let relative = path.strip_prefix(if is_inside(&path) { folder } else { &above }).unwrap_or(&path);
        let parts = relative.components().filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
        let name = parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/");
        LabelledPhoto { path, name, class }
    };
    photos.into_iter().map(with_name).collect()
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
        files.extend(named_from(root, photos).into_iter().map(|photo| photo.used_for(usage)));
    }
    files.extend(list_unrelated(settings)?);
    Ok(files)
}

pub(super) fn list_unrelated(settings: &PhotoSettings) -> Result<Vec<PhotoFile>> {
    let Some(folder) = &settings.unrelated else { return Ok(Vec::new()) };
    let paths = Listing::of(folder)?.photos;
    if paths.is_empty() {
        return Err(message![Message::setting("context"), " takes a folder of photos, and there are no photos here"])
            .at(folder);
    }
    let step = paths.len().div_ceil(MOST_UNRELATED);
    let unrelated = |path| PhotoFile { path, name: String::new(), usage: Usage::Unrelated, class: None, group: None };
    Ok(paths.into_iter().step_by(step).map(unrelated).collect())
}

fn mention_files_left_out(folders: &ClassFolders, log: &Log) {
    if !folders.test.is_empty() {
        let photos = counted(folders.test.len(), "photo");
        log.note(format!("the {photos} of the test folder are left for `fseb evaluate`"));
    }
    if let Some(first) = folders.strays.first() {
        let files = counted(folders.strays.len(), "file");
        log.note_of_file(first, |first| format!("passed over {files} that are not photos, such as {first}"));
    }
    if let Some(first) = folders.unused.first() {
        let photos = counted(folders.unused.len(), "photo");
        log.warn_of_file(first, |first| {
            format!("did not use {photos} outside the folders of training and validation classes, such as {first}")
        });
    }
}
