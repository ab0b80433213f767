//! The error type of the crate.

use std::path::{Path, PathBuf};

use fseb_data::table::Wording;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be trained, saved, loaded or used. Each message names the cause, and a remedy if there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range, or does not go with the others or with the kind of data.
    #[error("{0}")]
    Setting(String),
    /// The data was read, but cannot be used as it is.
    #[error("{0}")]
    Unfit(String),
    /// A file or folder is not what it must be, or cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong.
        cause: String,
    },
    /// A model was saved by a later release.
    #[error("the model has format version {found}, and this release reads up to {known}\n  help: upgrade fseb")]
    NewerFormat {
        /// The model's version.
        found: u64,
        /// The latest that this release knows.
        known: u64,
    },
    /// The observer asked to stop.
    #[error("training was stopped")]
    Stopped,
    /// A table could not be read.
    #[error(transparent)]
    Table(#[from] fseb_data::table::TableError),
    /// A folder of photos could not be read.
    #[error(transparent)]
    Photos(#[from] fseb_data::photo::FolderError),
    /// A failure in one of the crates beneath.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Makes the error of a table that could not be read name its settings in this way. The errors of a
    /// training already follow the wording that it was given.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        match self {
            Self::Table(error) => Self::Table(error.with_wording(wording)),
            other => other,
        }
    }
}

macro_rules! other {
    ($($error:ty),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::Other(error.into())
            }
        }
    )+};
}

other!(
    fseb_data::Error,
    fseb_data::table::FrameError,
    fseb_metrics::Error,
    fseb_models::Error,
    fseb_objectives::Error,
    serde_json::Error
);
#[cfg(feature = "train")]
other!(fseb_context::Error, fseb_report::Error, fseb_train::Error);

pub(crate) trait At<T> {
    /// Turns an error into one that names the file or folder at fault.
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error>;
}

impl<T, E: ToString> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error> {
        self.map_err(|cause| Error::File { path: path.as_ref().into(), cause: cause.to_string() })
    }
}
