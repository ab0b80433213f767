//! The folder of checkpoints beside a model that is being trained.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::Existing;
use crate::Result;
use crate::error::At;
use crate::model::folder;

/// Holds the fingerprint, and is locked while a training runs.
const MARK: &str = "fseb-training";
const EXTENSION: &str = "safetensors";

/// The default keeps nothing.
#[derive(Debug, Default)]
pub(super) struct Store(Option<(PathBuf, File)>);

impl Store {
    /// The store of the model in `out`, and whether it has checkpoints to go on from.
    pub(super) fn open(out: &Path, fingerprint: &str, existing: Existing) -> Result<(Self, bool)> {
        let path = folder::resolve(out)?.0.with_added_extension("checkpoints");
        fs::create_dir_all(&path).at(&path)?;
        let files = || -> Result<Vec<_>> {
            fs::read_dir(&path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()).at(&path)
        };
        if !files()?.is_empty() && !path.join(MARK).exists() {
            return Err("checkpoints would go here, but it holds something else\n  help: choose another --out")
                .at(&path);
        }
        let mut mark =
            File::options().read(true).write(true).create(true).truncate(false).open(path.join(MARK)).at(&path)?;
        // Some network file systems have no locks, and training should still work there.
        if let Err(TryLockError::WouldBlock) = mark.try_lock() {
            return Err("another training is writing this model").at(out);
        }
        let (mut known, mut saved) = (String::new(), files()?);
        mark.read_to_string(&mut known).at(&path)?;
        saved.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
        let resumed = !saved.is_empty() && existing.resume && known == fingerprint;
        if !saved.is_empty() && !resumed && !existing.replace {
            return Err(match known == fingerprint {
                true => "this training was begun before\n  help: go on with --resume, or start again with --force",
                false => "these checkpoints are of other data or settings\n  help: use those with --resume, or start again with --force",
            })
            .at(&path);
        }
        if !resumed {
            saved.iter().try_for_each(fs::remove_file).at(&path)?;
            mark.set_len(0)
                .and_then(|()| mark.rewind())
                .and_then(|()| mark.write_all(fingerprint.as_bytes()))
                .at(&path)?;
        }
        Ok((Self(Some((path, mark))), resumed))
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.0.as_ref().map(|(path, _)| path.as_path())
    }

    /// What `parse` makes of the file of this name, if there is one.
    pub(super) fn load<T>(&self, name: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<Option<T>> {
        let Some(path) = self.folder().map(|folder| folder.join(name).with_added_extension(EXTENSION)) else {
            return Ok(None);
        };
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => parse(&read.at(&path)?)
                .map(Some)
                .map_err(|error| format!("{error}\n  help: delete this file, and --resume"))
                .at(&path),
        }
    }

    /// Replaces the file of this name, whole or not at all.
    pub(super) fn save(&self, name: &str, bytes: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        let Some(path) = self.folder().map(|folder| folder.join(name)) else { return Ok(()) };
        let (partial, bytes) = (path.with_added_extension("partial"), bytes()?);
        let written = File::create(&partial).and_then(|mut file| file.write_all(&bytes).and_then(|()| file.sync_all()));
        written.and_then(|()| fs::rename(&partial, path.with_added_extension(EXTENSION))).at(&partial)
    }

    pub(super) fn remove(mut self) -> Result<()> {
        self.0.take().map(|(path, _)| path).map_or(Ok(()), |path| fs::remove_dir_all(&path).at(&path))
    }
}

impl Drop for Store {
    /// A training that failed before its first checkpoint leaves nothing behind.
    fn drop(&mut self) {
        if let Some((path, _)) =
            self.0.take().filter(|(path, _)| fs::read_dir(path).is_ok_and(|files| files.count() == 1))
        {
            let _ = fs::remove_dir_all(path);
        }
    }
}
