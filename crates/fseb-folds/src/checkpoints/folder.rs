//! The folder of checkpoints beside a model that is being trained.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use fseb_error::{At, Result};
use fseb_message::{Message, message};
use fseb_predict::{locate, write_to_disk};

use crate::destination::Existing;

/// This file holds the fingerprint of the training, and is locked while it runs.
const LOCK_FILE: &str = "fseb-training";
const EXTENSION: &str = "safetensors";

#[derive(Debug)]
pub(crate) struct CheckpointFolder {
    path: PathBuf,
    /// The lock lasts as long as this file is open.
    lock: Option<File>,
    /// Whether the folder had checkpoints of this training to go on from.
    pub is_resumed: bool,
    /// Whether a damaged checkpoint may be thrown away.
    may_replace: bool,
}

impl CheckpointFolder {
    /// Opens and locks the checkpoints of the model in `model_folder`. Those of another training are deleted only if
    /// `existing` allows that.
    pub(crate) fn open(model_folder: &Path, fingerprint: &str, existing: Existing) -> Result<Self> {
        let path = locate(model_folder)?.folder.with_added_extension("checkpoints");
        fs::create_dir_all(&path).at(&path)?;
        let lock_path = path.join(LOCK_FILE);
        if !files_in(&path)?.is_empty() && !lock_path.exists() {
            let cause = "checkpoints would go here, but it holds something else";
            return Err(Message::from(cause).with_help(message!["choose another ", Message::setting("out")])).at(&path);
        }
        let mut lock = File::options().read(true).write(true).create(true).truncate(false).open(lock_path).at(&path)?;
        // Some network file systems have no locks, and training should still work there.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err("another training is writing this model").at(model_folder);
        }

        let mut saved_fingerprint = String::new();
        lock.read_to_string(&mut saved_fingerprint).at(&path)?;
        let is_same_training = saved_fingerprint == fingerprint;
        let mut checkpoints = files_in(&path)?;
        checkpoints.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
        let is_resumed = !checkpoints.is_empty() && existing.resume && is_same_training;
        if !is_resumed {
            if !checkpoints.is_empty() && !existing.replace {
                let (cause, help) = if is_same_training {
                    ("this training was begun before", "go on")
                } else {
                    ("these checkpoints are of other data or settings, or of another release", "use those")
                };
                let resume = Message::setting("resume");
                let force = Message::setting("force");
                return Err(Message::from(cause).with_help(message![
                    "{help} with ",
                    resume,
                    ", or start again with ",
                    force
                ]))
                .at(&path);
            }
            checkpoints.iter().try_for_each(fs::remove_file).at(&path)?;
            overwrite(&mut lock, fingerprint).at(&path)?;
        }
        Ok(Self { path, lock: Some(lock), is_resumed, may_replace: existing.replace })
    }

    /// Parses the checkpoint of this name, if there is one. Where checkpoints may be replaced, a damaged one counts as none.
    pub(crate) fn load<T>(&self, name: &str, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<Option<T>> {
        let path = self.path.join(name).with_added_extension(EXTENSION);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.at(&path)?,
        };
        match parse(bytes) {
            Ok(parsed) => Ok(Some(parsed)),
            Err(_) if self.may_replace => Ok(None),
            Err(error) => {
                let help = message!["delete this file, and go on with ", Message::setting("resume")];
                Err(Message::from(error.to_string()).with_help(help)).at(&path)
            }
        }
    }

    /// Replaces the checkpoint of this name, whole or not at all.
    pub(crate) fn save(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let stem = self.path.join(name);
        let partial = stem.with_added_extension("partial");
        write_to_disk(&partial, bytes).at(&partial)?;
        fs::rename(&partial, stem.with_added_extension(EXTENSION)).at(&partial)
    }

    /// Deletes the folder.
    pub(crate) fn remove(mut self) -> Result<()> {
        // The lock goes last, since it is what marks the folder as ours if the process is killed meanwhile.
        for file in files_in(&self.path)?.iter().filter(|file| file.is_file() && !file.ends_with(LOCK_FILE)) {
            fs::remove_file(file).at(file)?;
        }
        // Windows does not delete a file that is open.
        self.lock = None;
        fs::remove_dir_all(&self.path).at(&self.path)
    }
}

impl Drop for CheckpointFolder {
    /// A training that failed before its first checkpoint leaves nothing behind.
    fn drop(&mut self) {
        let holds_only_the_lock = fs::read_dir(&self.path).is_ok_and(|files| files.count() == 1);
        if holds_only_the_lock && self.lock.take().is_some() {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder).at(folder)?.map(|entry| Ok(entry.at(folder)?.path())).collect()
}

fn overwrite(file: &mut File, text: &str) -> io::Result<()> {
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(text.as_bytes())
}
