/// Why a sampler could not be built or drawn from.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range.
    #[error("{name} is {value}, but must be {expected}")]
    Setting {
        /// The setting's name.
        name: &'static str,
        /// The value that it was given.
        value: f64,
        /// The values that it may have.
        expected: &'static str,
    },
    /// The data to draw from is unfit.
    #[error("cannot draw context points: {0}")]
    Data(fseb_data::Error),
    /// The error of a sampler from outside this crate.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

impl From<fseb_data::Error> for Error {
    fn from(error: fseb_data::Error) -> Self {
        Self::Data(error)
    }
}

pub(crate) fn check_positive(name: &'static str, value: f64) -> Result<(), Error> {
    match value.is_finite() && value > 0.0 {
        true => Ok(()),
        false => Err(Error::Setting { name, value, expected: "finite and positive" }),
    }
}
