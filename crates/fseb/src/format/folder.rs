//! Reading a model's folder, and writing one whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fseb_data::table::Wording;

use super::bytes::ModelBytes;
use super::{CALIBRATION_FILE, MANIFEST_FILE, REPORT_FILE, WEIGHTS_FILE};
use crate::error::{At, Result};

/// A model cannot be loaded without these files.
const NEEDED_FILES: [&str; 3] = [MANIFEST_FILE, CALIBRATION_FILE, WEIGHTS_FILE];

pub(crate) fn read(folder: &Path) -> Result<ModelBytes> {
    folder.metadata().at(folder)?;
    if !folder.join(MANIFEST_FILE).exists() {
        let cause = format!("this is not a model folder: it has no {MANIFEST_FILE}");
        return Err(format!("{cause}\n  help: give the folder that a training saved its model to")).at(folder);
    }
    let read = |name| fs::read(folder.join(name)).at(folder.join(name));
    Ok(ModelBytes {
        manifest: read(MANIFEST_FILE)?,
        calibration: read(CALIBRATION_FILE)?,
        weights: read(WEIGHTS_FILE)?,
    })
}

/// Checks that a model may be written to `folder`, and returns whether one is there.
pub(crate) fn check_free(folder: &Path, replace: bool, wording: Wording) -> Result<bool> {
    let help = format!("help: choose another {}", wording.name("out"));
    if folder.is_file() {
        return Err(format!("this is a file, and a model is a folder\n  {help}")).at(folder);
    }
    let is_occupied = folder.exists() && fs::read_dir(folder).at(folder)?.next().is_some();
    // A model that has lost one of its files may still be replaced.
    let holds_model = NEEDED_FILES.iter().filter(|name| folder.join(name).is_file()).count() > 1;
    if is_occupied && !holds_model {
        return Err(format!("the folder is not empty, and holds no model to replace\n  {help}")).at(folder);
    }
    if is_occupied && !replace {
        let force = wording.name("force");
        return Err(format!("there is already a model here\n  {help}, or replace it with {force}")).at(folder);
    }
    Ok(is_occupied)
}

/// Where a folder really is, once links have been followed.
pub(crate) struct Location {
    pub folder: PathBuf,
    pub parent: PathBuf,
}

/// Finds where a folder is or would be, and makes its parent if that is missing.
pub(crate) fn locate(folder: &Path) -> Result<Location> {
    let absolute = fs::canonicalize(folder).or_else(|_| std::path::absolute(folder)).at(folder)?;
    let resolved: PathBuf = absolute.components().collect();
    let parent = resolved.parent().ok_or("a model cannot be the root folder").at(folder)?.to_owned();
    fs::create_dir_all(&parent).at(&parent)?;
    Ok(Location { folder: resolved, parent })
}

/// Writes the files beside `folder`, and then renames them to it. An old model is deleted only after that.
pub(crate) fn write(folder: &Path, files: &[(&str, Vec<u8>)], replace: bool, wording: Wording) -> Result<()> {
    let is_occupied = check_free(folder, replace, wording)?;
    let location = locate(folder)?;
    let staging = tempfile::Builder::new().prefix(".fseb-").tempdir_in(&location.parent).at(&location.parent)?;
    let new = staging.path().join("new");
    fs::create_dir(&new).at(folder)?;
    for (name, bytes) in files {
        write_to_disk(&new.join(name), bytes).at(folder.join(name))?;
    }
    if !is_occupied {
        // Windows does not rename onto an empty folder. If this fails, so will the rename, with the cause.
        let _ = fs::remove_dir(&location.folder);
        return fs::rename(&new, &location.folder).at(folder);
    }

    let old = staging.path().join("old");
    fs::rename(&location.folder, &old).at(folder)?;
    // From here on the old folder may hold the only copy of something, so a failure leaves it, and says where.
    let staging = staging.keep();
    replace_with(&new, &old, &location.folder)
        .and_then(|()| fs::remove_dir_all(&staging))
        .map_err(|error| format!("{error}; what is left of the old and the new model is in {}", staging.display()))
        .at(folder)
}

/// Writes a file, and waits until it is on the disk.
pub(crate) fn write_to_disk(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Moves the `new` model to `folder`, and then the user's own files from the `old` one. If the new model cannot be
/// moved, the old one is put back.
fn replace_with(new: &Path, old: &Path, folder: &Path) -> io::Result<()> {
    if let Err(error) = fs::rename(new, folder) {
        fs::rename(old, folder)?;
        return Err(error);
    }
    for entry in fs::read_dir(old)? {
        let name = entry?.file_name();
        let is_of_model = name == REPORT_FILE || NEEDED_FILES.iter().any(|needed| name == *needed);
        if !is_of_model {
            fs::rename(old.join(&name), folder.join(&name))?;
        }
    }
    Ok(())
}
