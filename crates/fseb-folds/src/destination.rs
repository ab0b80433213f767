//! Where a training saves its model, and what it may do to one that is there.

use std::path::PathBuf;

use fseb_error::Result;
use fseb_predict::{Model, check_free};

/// What to do about a model, or an unfinished training, that is already in the place to save to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Existing {
    /// Whether a model may be replaced, and checkpoints thrown away.
    pub replace: bool,
    /// Whether to go on from the checkpoints.
    pub resume: bool,
}

impl Existing {
    /// Sets [`replace`](Self::replace).
    #[must_use]
    pub fn with_replace(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Sets [`resume`](Self::resume).
    #[must_use]
    pub fn with_resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }
}

/// The place that a training saves its model to.
pub struct Destination {
    /// The folder of the model.
    pub folder: PathBuf,
    /// What to do if the folder is not free.
    pub existing: Existing,
}

impl Destination {
    /// Refuses what can be refused before the data is read. Whether a model that is there is the finished one of a
    /// resumed training shows only later.
    pub fn check(&self) -> Result<()> {
        check_free(&self.folder, self.existing.replace || self.existing.resume)
    }

    /// Writes the model, whole or not at all.
    pub fn save(&self, model: &Model) -> Result<()> {
        model.write(&self.folder, self.existing.replace)
    }
}
