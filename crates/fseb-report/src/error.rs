//! The error type of the crate.

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a figure or a page could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A figure could not be drawn, for this cause.
    #[error("cannot draw a figure: {0}")]
    Figure(String),
    /// A photo that is to be shown could not be read.
    #[error(transparent)]
    Photo(Box<dyn std::error::Error + Send + Sync>),
    /// The held-out examples could not be predicted.
    #[error(transparent)]
    Decide(#[from] fseb_decide::Error),
    /// They could not be scored.
    #[error(transparent)]
    Metrics(#[from] fseb_metrics::Error),
}

impl Error {
    pub(crate) fn from_cause(cause: impl ToString) -> Self {
        Self::Figure(cause.to_string())
    }
}
