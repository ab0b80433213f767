#![doc = include_str!("../README.md")]

use std::path::{Path, PathBuf};

use fseb_message::{Message, Wording};

/// A result with the [`Error`] of fseb.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a model could not be trained, saved, loaded or used. Each message names the cause, and a remedy if there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range, or does not go with the others or with the kind of data.
    #[error(transparent)]
    Setting(Message),
    /// The data was read, but cannot be used as it is.
    #[error(transparent)]
    Unfit(Message),
    /// A file or folder is not what it must be, or cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong. It can be downcast, such as to an [`std::io::Error`] or a [`Message`].
        cause: Cause,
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
    Table(#[from] fseb_table::TableError),
    /// A folder of photos could not be read.
    #[error(transparent)]
    Photos(#[from] fseb_photo::FolderError),
    /// A failure in one of the crates beneath.
    #[error(transparent)]
    Other(Cause),
}

impl Error {
    /// Wraps the error of another crate.
    pub fn other(cause: impl Into<Cause>) -> Self {
        Self::Other(cause.into())
    }

    /// Makes it name its settings in this way.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        match self {
            Self::Setting(message) => Self::Setting(message.with_wording(wording)),
            Self::Unfit(message) => Self::Unfit(message.with_wording(wording)),
            Self::Table(error) => Self::Table(error.with_wording(wording)),
            Self::File { path, cause } => Self::File { path, cause: worded(cause, wording) },
            other => other,
        }
    }
}

fn worded(cause: Cause, wording: Wording) -> Cause {
    match cause.downcast::<Message>() {
        Ok(message) => message.with_wording(wording).into(),
        Err(cause) => cause.downcast::<Error>().map_or_else(|cause| cause, |error| error.with_wording(wording).into()),
    }
}

impl From<fseb_decide::Error> for Error {
    fn from(error: fseb_decide::Error) -> Self {
        match error {
            fseb_decide::Error::Metrics(cause) => cause.into(),
            _ if error.is_of_setting() => Self::Setting(error.message()),
            _ => Self::Unfit(error.message()),
        }
    }
}

macro_rules! other {
    ($($error:ty),+) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::other(error)
            }
        }
    )+};
}

other!(fseb_data::Error, fseb_metrics::Error, fseb_table::FrameError, serde_json::Error);

/// Adds the file or folder at fault to an error.
pub trait At<T> {
    /// Turns the error into an [`Error::File`] of this path.
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<Cause>> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::File { path: path.as_ref().into(), cause: cause.into() })
    }
}
