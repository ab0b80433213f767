use crate::Architecture;

/// Why a network could not be built or loaded.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The inputs, the outputs or a layer would have no values.
    #[error("a network cannot have a size of 0 in its {0}")]
    ZeroSize(&'static str),
    /// The name is not that of an [`Architecture`].
    #[error("there is no network {0:?}; choose from {names}", names = Architecture::names())]
    UnknownArchitecture(String),
    /// Weights could not be read or written.
    #[error("{0}")]
    Weights(String),
    /// A hub's `config.json` is damaged, or describes a network that is not implemented.
    #[error("the network's configuration cannot be used: {0}")]
    Config(String),
    /// The inputs of an encoder are not ones that it takes.
    #[error("{0}")]
    Inputs(String),
    /// The weights lack a tensor of the network.
    #[error("the weights have no tensor {0}, so they are of another network")]
    MissingTensor(String),
    /// A tensor of the weights does not fit the network.
    #[error("the tensor {name} has shape {found:?} where the network needs {expected:?}")]
    TensorShape {
        /// Its name.
        name: String,
        /// Its shape, in Burn's layout.
        found: Vec<usize>,
        /// That of the network's.
        expected: Vec<usize>,
    },
}

pub(crate) fn check_sizes(inputs: &[usize], outputs: usize) -> Result<(), Error> {
    match (inputs.contains(&0), outputs) {
        (true, _) => Err(Error::ZeroSize("inputs")),
        (_, 0) => Err(Error::ZeroSize("outputs")),
        _ => Ok(()),
    }
}
