//! The checkpoints of a training, as each process of a cluster sees them. Only rank 0 has them on disk.

use fseb_error::{Error, Result};
use fseb_train::Cluster;

use super::folder::CheckpointFolder;

/// The checkpoints of one training.
pub struct Checkpoints<'a> {
    /// There is no folder on other ranks, or if the model is not to be saved.
    pub(crate) folder: Option<CheckpointFolder>,
    /// The processes that train together.
    pub cluster: &'a dyn Cluster,
}

impl Checkpoints<'_> {
    /// Parses the checkpoint of this name on every rank, if rank 0 has one.
    pub fn load<T>(&self, name: &str, parse: impl Fn(&[u8]) -> Result<T>) -> Result<Option<T>> {
        // Rank 0 parses the bytes before it sends them, so that its error names a damaged file.
        let mut parsed_by_first = None;
        let of_first = match &self.folder {
            Some(folder) => folder.load(name, |bytes| {
                parsed_by_first = Some(parse(&bytes)?);
                Ok(bytes)
            }),
            None => Ok(None),
        };
        let bytes = self.cluster.from_first(of_first?).map_err(Error::other)?;
        match parsed_by_first {
            Some(parsed) => Ok(Some(parsed)),
            None => bytes.map(|bytes| parse(&bytes)).transpose(),
        }
    }

    /// Saves a checkpoint. `bytes` is called only if there is a folder to save to.
    pub fn save(&self, name: &str, bytes: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        match &self.folder {
            Some(folder) => folder.save(name, &bytes()?),
            None => Ok(()),
        }
    }

    /// Deletes the checkpoints, once the model is saved.
    pub fn remove(self) -> Result<()> {
        self.folder.map_or(Ok(()), CheckpointFolder::remove)
    }
}
