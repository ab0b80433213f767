//! Reading a folder of files, and writing one whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::At;

pub(crate) const MANIFEST: &str = "model.json";
pub(crate) const CALIBRATION: &str = "calibration.json";
pub(crate) const WEIGHTS: &str = "weights.safetensors";
pub(crate) const REPORT: &str = "report.html";
const OURS: [&str; 4] = [MANIFEST, CALIBRATION, WEIGHTS, REPORT];

pub(super) fn read(folder: &Path) -> Result<[Vec<u8>; 3]> {
    folder.metadata().at(folder)?;
    if !folder.join(MANIFEST).exists() {
        return Err(format!(
            "this is not a model folder: it has no {MANIFEST}\n  help: give the --out of `fseb train`"
        ))
        .at(folder);
    }
    let [manifest, calibration, weights] =
        [MANIFEST, CALIBRATION, WEIGHTS].map(|name| fs::read(folder.join(name)).at(folder.join(name)));
    Ok([manifest?, calibration?, weights?])
}

/// Checks that a model may be written to `folder`, and returns whether one is there.
pub(crate) fn check_free(folder: &Path, replace: bool) -> Result<bool> {
    if folder.is_file() {
        return Err("this is a file, and a model is a folder\n  help: choose another --out").at(folder);
    }
    let is_model = OURS[..3].iter().filter(|name| folder.join(name).is_file()).count() > 1;
    match folder.exists() && fs::read_dir(folder).at(folder)?.next().is_some() {
        true if !is_model => {
            Err("the folder is not empty, and holds no model to replace\n  help: choose another --out").at(folder)
        }
        true if !replace => {
            Err("there is already a model here\n  help: choose another --out, or replace it with --force").at(folder)
        }
        occupied => Ok(occupied),
    }
}

/// The folder with links followed, and the one that holds it, which is made if need be.
pub(crate) fn resolve(folder: &Path) -> Result<(PathBuf, PathBuf)> {
    let resolved: PathBuf =
        fs::canonicalize(folder).or_else(|_| std::path::absolute(folder)).at(folder)?.components().collect();
    let parent = resolved.parent().ok_or("a model cannot be the root folder").at(folder)?.to_owned();
    fs::create_dir_all(&parent).at(&parent)?;
    Ok((resolved, parent))
}

/// The files are written beside `folder` and then renamed to it. An old model is deleted only after that.
pub(crate) fn write(folder: &Path, files: &[(&str, Vec<u8>)], replace: bool) -> Result<()> {
    let (occupied, (resolved, parent)) = (check_free(folder, replace)?, resolve(folder)?);
    let staging = tempfile::Builder::new().prefix(".fseb-").tempdir_in(&parent).at(&parent)?;
    let (new, old) = (staging.path().join("new"), staging.path().join("old"));
    fs::create_dir(&new).at(folder)?;
    for (name, bytes) in files {
        File::create(new.join(name))
            .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()))
            .at(folder.join(name))?;
    }
    if !occupied {
        // Windows does not rename onto an empty folder. If this fails, so will the rename, with the cause.
        let _ = fs::remove_dir(&resolved);
        return fs::rename(&new, &resolved).at(folder);
    }

    fs::rename(&resolved, &old).at(folder)?;
    // From here on the old folder may hold the only copy of something, so a failure leaves it, and says where.
    let staging = staging.keep();
    let swap = || {
        fs::rename(&new, &resolved).or_else(|error| fs::rename(&old, &resolved).and(Err(error)))?;
        for entry in fs::read_dir(&old)? {
            let name = entry?.file_name();
            if !OURS.iter().any(|ours| name == *ours) {
                fs::rename(old.join(&name), resolved.join(&name))?;
            }
        }
        fs::remove_dir_all(&staging)
    };
    swap()
        .map_err(|error| format!("{error}; what is left of the old and the new model is in {}", staging.display()))
        .at(folder)
}
