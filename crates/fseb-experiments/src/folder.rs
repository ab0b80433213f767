//! A folder of results, which several processes may share.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn create(path: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&path)
            .with_context(|| format!("cannot create {}; give --out another folder", path.display()))?;
        Ok(Self(path))
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    /// Replaces a file whole, or not at all.
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let (path, draft) = (self.path(name), self.path(format!(".{name}.{}", std::process::id())));
        let write = || {
            std::fs::write(&draft, contents)?;
            File::options().write(true).open(&draft)?.sync_all()?;
            std::fs::rename(&draft, &path)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Keeps other processes out until the result is dropped. If one is in, it waits or else gives `None`.
    pub(crate) fn lock(&self, wait: bool) -> Result<Option<File>> {
        let path = self.path(".lock");
        let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        // Some network file systems have no locks, and one process alone needs none.
        Ok(match file.try_lock() {
            Err(TryLockError::WouldBlock) if wait => file.lock().map(|()| Some(file))?,
            Err(TryLockError::WouldBlock) => None,
            _ => Some(file),
        })
    }
}
