use std::path::{Path, PathBuf};

/// Why a data set could not be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is negative, infinite or NaN.
    #[error("{name} is {value}, but must be finite and not negative")]
    Setting {
        /// The setting's name.
        name: &'static str,
        /// The value that it was given.
        value: f64,
    },
    /// A corruption has no such severity.
    #[error("the severity is {0}, but must be from 1 to 5")]
    Severity(usize),
    /// A corruption is only in the official files.
    #[error("the corruption {0} cannot be made anew; read it from the official files of CIFAR-10-C")]
    NotRegenerated(crate::Corruption),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system reported.
        cause: std::io::Error,
    },
    /// A file is not what its name promises.
    #[error("{}: {problem}; replace the file, or delete it to have it downloaded", path.display())]
    Format {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A download failed, and nothing of it was kept.
    #[error("cannot download {url}: {cause}; get the file by other means, and save it as $FSEB_DATA/{}", place.display())]
    Download {
        /// The file's address.
        url: String,
        /// Where it belongs within a data folder.
        place: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// The examples do not make a data set.
    #[error(transparent)]
    Data(#[from] fseb_data::Error),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    pub(crate) fn format(path: &Path, problem: impl Into<String>) -> Self {
        Self::Format { path: path.into(), problem: problem.into() }
    }
}

pub(crate) fn check_noise(noise: f32) -> Result<(), Error> {
    if noise.is_finite() && noise >= 0.0 { Ok(()) } else { Err(Error::Setting { name: "noise", value: noise.into() }) }
}
