use serde::{Deserialize, Serialize};

use crate::{ImageModelConfig, MlpConfig};

/// A description of a network that can be saved, from which the network can be built again.
///
/// ```
/// use fseb_models::{MlpConfig, NetworkSpec};
///
/// let spec = NetworkSpec::Mlp(MlpConfig::new(4, 3).with_hidden([16]));
/// assert_eq!(spec.outputs(), 3);
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NetworkSpec {
    /// A network on rows of numbers.
    Mlp(MlpConfig),
    /// A network on images.
    Image(ImageModelConfig),
}

impl NetworkSpec {
    /// The shape of one example.
    pub fn input_shape(&self) -> &[usize] {
        match self {
            Self::Mlp(config) => std::slice::from_ref(&config.inputs),
            Self::Image(config) => &config.image,
        }
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Mlp(config) => config.outputs,
            Self::Image(config) => config.outputs,
        }
    }
}
