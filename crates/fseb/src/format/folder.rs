//! Reading a model's folder, and writing one whole or not at all.

use std::fs::{self, DirEntry, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fseb_data::table::Wording;

use super::bytes::ModelBytes;
use super::{CALIBRATION_FILE, MANIFEST_FILE, REPORT_FILE, WEIGHTS_FILE};
use crate::error::{At, Result};

/// A model cannot be loaded without these files.
const NEEDED_FILES: [&str; 3] = [MANIFEST_FILE, CALIBRATION_FILE, WEIGHTS_FILE];
/// New files are written in a hidden folder whose name begins with this.
const STAGING_PREFIX: &str = ".fseb-";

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

/// Checks that a model may be written to `folder`.
pub(crate) fn check_free(folder: &Path, replace: bool, wording: Wording) -> Result<()> {
    let help = format!("help: choose another {}", wording.name("out"));
    if folder.is_file() {
        return Err(format!("this is a file, and a model is a folder\n  {help}")).at(folder);
    }
    // A writer that was killed may have left its staging folder.
    let is_content = |entry: io::Result<DirEntry>| {
        !entry.is_ok_and(|entry| entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX))
    };
    let is_occupied = folder.exists() && fs::read_dir(folder).at(folder)?.any(is_content);
    // A model that has lost one of its files may still be replaced.
    let holds_model = NEEDED_FILES.iter().filter(|name| folder.join(name).is_file()).count() > 1;
    if is_occupied && !holds_model {
        return Err(format!("the folder is not empty, and holds no model to replace\n  {help}")).at(folder);
    }
    if is_occupied && !replace {
        let force = wording.name("force");
        return Err(format!("there is already a model here\n  {help}, or replace it with {force}")).at(folder);
    }
    Ok(())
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

/// Writes the files in a staging folder, and then moves them into place. An old model is deleted only after that.
///
/// A folder that is there stays, with its permissions and any other files, since a shell may be in it.
pub(crate) fn write(folder: &Path, files: &[(&str, Vec<u8>)], replace: bool, wording: Wording) -> Result<()> {
    check_free(folder, replace, wording)?;
    let location = locate(folder)?;
    let exists = location.folder.exists();
    let beside = if exists { &location.folder } else { &location.parent };
    let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(beside).at(beside)?;
    let new = staging.path().join("new");
    fs::create_dir(&new).at(folder)?;
    for (name, bytes) in files {
        write_to_disk(&new.join(name), bytes).at(folder.join(name))?;
        if let Ok(old) = location.folder.join(name).metadata() {
            fs::set_permissions(new.join(name), old.permissions()).at(folder.join(name))?;
        }
    }
    if !exists {
        return fs::rename(&new, &location.folder).at(folder);
    }

    // From here on the staging folder may hold the only copy of something, so a failure leaves it, and says where.
    let staging = staging.keep();
    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    replace_files(&location.folder, &new, &names, &staging)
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

/// Moves the model's files from `folder` to `old`, and then these files from `new` to `folder`. The manifest leaves first
/// and comes last, so the folder never passes for a model while it holds parts of two.
fn replace_files(folder: &Path, new: &Path, names: &[&str], old: &Path) -> io::Result<()> {
    for name in NEEDED_FILES.into_iter().chain([REPORT_FILE]).filter(|name| folder.join(name).exists()) {
        fs::rename(folder.join(name), old.join(name))?;
    }
    let (manifest, others): (Vec<&str>, Vec<&str>) = names.iter().partition(|&&name| name == MANIFEST_FILE);
    others.into_iter().chain(manifest).try_for_each(|name| fs::rename(new.join(name), folder.join(name)))
}
