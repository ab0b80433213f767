//! Reading a model's folder, and writing one whole or not at all.
//!
//! Several files cannot be replaced in one step, and the folder itself must stay, since a shell may be in it. So the new files
//! are written in a hidden folder, which is then renamed to [`NEW_FOLDER`]. That one step replaces the model: from then on,
//! a file is read from there until it has been moved to its place.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use fseb_error::{At, Error, Result};
use fseb_message::{Message, message};

use super::bytes::SavedModel;
use super::{CALIBRATION_FILE, MANIFEST_FILE, REPORT_FILE, WEIGHTS_FILE};

/// A model cannot be loaded without these files.
const NEEDED_FILES: [&str; 3] = [MANIFEST_FILE, CALIBRATION_FILE, WEIGHTS_FILE];
/// New files are written in a hidden folder whose name begins with this.
const STAGING_PREFIX: &str = ".fseb-";
/// The files in this folder are whole, and take the place of those beside it.
const NEW_FOLDER: &str = ".fseb-new";

impl SavedModel {
    /// Reads a model folder of any known version.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        folder.metadata().at(folder)?;
        if !has_file(folder, MANIFEST_FILE) {
            let cause = message!["this is not a model folder: it has no {MANIFEST_FILE}"];
            return Err(cause.with_help("give the folder that a training saved its model to")).at(folder);
        }
        let read = |name| read_file(folder, name).at(folder.join(name));
        let manifest = read(MANIFEST_FILE)?;
        let calibration = read(CALIBRATION_FILE)?;
        let weights = open_file(folder, WEIGHTS_FILE).at(folder.join(WEIGHTS_FILE))?;
        let length = weights.metadata().at(folder.join(WEIGHTS_FILE))?.len();
        let saved = match Self::from_files(&manifest, &calibration, weights, length) {
            Err(Error::File { path, cause }) => Err(cause).at(folder.join(path))?,
            saved => saved?,
        };
        let report = read_file(folder, REPORT_FILE).ok().map(|bytes| String::from_utf8_lossy(&bytes).into());
        Ok(Self { report, folder: folder.into(), ..saved })
    }
}

fn open_file(folder: &Path, name: &str) -> io::Result<File> {
    match File::open(folder.join(NEW_FOLDER).join(name)) {
        Err(error) if error.kind() == ErrorKind::NotFound => File::open(folder.join(name)),
        opened => opened,
    }
}

fn read_file(folder: &Path, name: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_file(folder, name)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn has_file(folder: &Path, name: &str) -> bool {
    folder.join(NEW_FOLDER).join(name).is_file() || folder.join(name).is_file()
}

/// Checks that a model may be written to `folder`.
pub fn check_free(folder: &Path, replace: bool) -> Result<()> {
    let help = message!["choose another ", Message::setting("out")];
    if folder.is_file() {
        return Err(message!["this is a file, and a model is a folder"].with_help(help)).at(folder);
    }
    if !folder.exists() {
        return Ok(());
    }
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).at(folder)? {
        names.push(entry.at(folder)?.file_name());
    }
    let is_left_by_a_save = |name: &std::ffi::OsString| name.to_string_lossy().starts_with(STAGING_PREFIX);
    let is_occupied =
        names.iter().any(|name| name == NEW_FOLDER || !is_left_by_a_save(name) && !is_clutter(&name.to_string_lossy()));
    // A model that has lost one of its files may still be replaced, and so may one whose saving was cut short.
    let needed_files = NEEDED_FILES.iter().filter(|name| has_file(folder, name)).count();
    let holds_model =
        needed_files > 1 || names.iter().any(|name| is_left_by_a_save(name) && folder.join(name).is_dir());
    if is_occupied && !holds_model {
        return Err(message!["the folder is not empty, and holds no model to replace"].with_help(help)).at(folder);
    }
    if is_occupied && !replace {
        let help = message![help, ", or replace it with ", Message::setting("force")];
        return Err(message!["there is already a model here"].with_help(help)).at(folder);
    }
    Ok(())
}

/// Whether a file is one that macOS, Windows or a desktop puts in a folder that was merely looked at.
fn is_clutter(name: &str) -> bool {
    let names = [".DS_Store", ".localized", ".directory", ".gitkeep", "Thumbs.db", "desktop.ini"];
    name.starts_with("._") || names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Where a folder really is, once links have been followed.
pub struct Location {
    /// The folder.
    pub folder: PathBuf,
    /// The folder that it is in.
    pub parent: PathBuf,
}

/// Finds where a folder is or would be, and makes its parent if that is missing.
pub fn locate(folder: &Path) -> Result<Location> {
    let absolute = fs::canonicalize(folder).or_else(|_| std::path::absolute(folder)).at(folder)?;
    let resolved: PathBuf = absolute.components().collect();
    let parent = resolved.parent().ok_or("a model cannot be the root folder").at(folder)?.to_owned();
    fs::create_dir_all(&parent).at(&parent)?;
    Ok(Location { folder: resolved, parent })
}

/// Writes the files of an export, whole or not at all. A folder that is there must be empty, unless it `may_replace` them.
pub fn write_export(folder: &Path, files: &[(&str, Vec<u8>)], may_replace: bool) -> Result<()> {
    if !may_replace && folder.exists() && fs::read_dir(folder).at(folder)?.next().is_some() {
        return Err(message!["the folder is not empty"].with_help("choose another folder")).at(folder);
    }
    write_folder(folder, files, may_replace)
}

/// Writes the files of a model. If the process is killed at any point, the folder holds the old model or the new one.
///
/// A folder that is there stays, with its permissions and any other files.
pub(crate) fn write_folder(folder: &Path, files: &[(&str, Vec<u8>)], replace: bool) -> Result<()> {
    check_free(folder, replace)?;
    let location = locate(folder)?;
    let exists = location.folder.exists();
    finish_replacing(&location.folder)?;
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

    // The old report must not pass for that of a model which has none.
    let old_report = location.folder.join(REPORT_FILE);
    if old_report.exists() && files.iter().all(|&(name, _)| name != REPORT_FILE) {
        fs::remove_file(&old_report).at(&old_report)?;
    }
    fs::rename(&new, location.folder.join(NEW_FOLDER)).at(folder)?;
    drop(staging);
    finish_replacing(&location.folder)
}

/// Moves the files of a new model to their places, if any are still on their way, and deletes what killed saves have left.
pub fn finish_replacing(folder: &Path) -> Result<()> {
    let new = folder.join(NEW_FOLDER);
    if !new.is_dir() {
        return Ok(());
    }
    for entry in fs::read_dir(&new).at(&new)?.collect::<io::Result<Vec<_>>>().at(&new)? {
        let place = folder.join(entry.file_name());
        fs::rename(entry.path(), &place).at(&place)?;
    }
    for entry in fs::read_dir(folder).at(folder)?.collect::<io::Result<Vec<_>>>().at(folder)? {
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) && entry.path().is_dir() {
            fs::remove_dir_all(entry.path()).at(entry.path())?;
        }
    }
    Ok(())
}

/// Writes a file, and waits until it is on the disk.
pub fn write_to_disk(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}
