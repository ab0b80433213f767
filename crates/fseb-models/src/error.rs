use crate::Architecture;

/// Why a network could not be built.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The inputs, the outputs or a layer would have no values.
    #[error("a network cannot have a size of 0 in its {0}")]
    ZeroSize(&'static str),
    /// The name is not that of an [`Architecture`].
    #[error("there is no network {0:?}; choose from {names}", names = Architecture::names())]
    UnknownArchitecture(String),
}

pub(crate) fn check_sizes(inputs: &[usize], outputs: usize) -> Result<(), Error> {
    match (inputs.contains(&0), outputs) {
        (true, _) => Err(Error::ZeroSize("inputs")),
        (_, 0) => Err(Error::ZeroSize("outputs")),
        _ => Ok(()),
    }
}
