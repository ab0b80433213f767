//! Frozen transformer encoders: one for images and one for sentences, which share their blocks.
//!
//! Both keep their weights under the names that timm gives a vision transformer's.

mod bert;
mod dinov2;
mod resize;
mod sentence;
mod vision;

use burn::tensor::Device;
use fseb_cpu::{BlockShape, BlockWeights, Engine, NormPlacement, Pooling, TransformerBlocks, WeightAndBias};
use ndarray::{ArrayD, ArrayViewD, Axis};
use serde::{Deserialize, Serialize};

pub use self::sentence::{SentenceEncoder, SentenceEncoderConfig};
pub use self::vision::{VisionTransformer, VisionTransformerConfig};
use crate::{Error, Weights};

/// The settings of the blocks of a transformer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TransformerConfig {
    /// The number of values of each token, and of features of each example.
    #[serde(rename = "hidden_size")]
    pub width: usize,
    /// The number of blocks.
    #[serde(rename = "num_hidden_layers")]
    pub blocks: usize,
    /// The number of attention heads.
    #[serde(rename = "num_attention_heads")]
    pub heads: usize,
    /// The width of the hidden layer of each block's MLP.
    #[serde(rename = "intermediate_size")]
    pub hidden: usize,
    /// What a layer norm adds to the variance.
    #[serde(rename = "layer_norm_eps")]
    pub epsilon: f32,
}

impl TransformerConfig {
    fn build(
        &self,
        weights: &Weights,
        norms: NormPlacement,
        pooling: Pooling,
        device: &Device,
    ) -> Result<TransformerBlocks, Error> {
        let Self { width, blocks, heads, hidden, epsilon } = *self;
        if [width, blocks, hidden].contains(&0) {
            return Err(Error::ZeroSize("blocks"));
        }
        if !width.is_multiple_of(heads) {
            return Err(Error::Config(format!("{heads} heads do not divide a width of {width}")));
        }
        let layer = |name: &str, shape: &[usize]| {
            let weight = values(weights, &format!("{name}.weight"), shape)?;
            Ok::<_, Error>(WeightAndBias { weight, bias: values(weights, &format!("{name}.bias"), &shape[..1])? })
        };
        let block = |index| {
            Ok(BlockWeights {
                attention_norm: layer(&format!("blocks.{index}.norm1"), &[width])?,
                query_key_value: layer(&format!("blocks.{index}.attn.qkv"), &[3 * width, width])?,
                projection: layer(&format!("blocks.{index}.attn.proj"), &[width, width])?,
                mlp_norm: layer(&format!("blocks.{index}.norm2"), &[width])?,
                expansion: layer(&format!("blocks.{index}.mlp.fc1"), &[hidden, width])?,
                contraction: layer(&format!("blocks.{index}.mlp.fc2"), &[width, hidden])?,
            })
        };
        let blocks = (0..blocks).map(block).collect::<Result<Vec<_>, Error>>()?;
        let shape = BlockShape { width, heads, hidden, epsilon, norms, pooling };
        Ok(TransformerBlocks::new(shape, &blocks, layer("norm", &[width])?, Engine::default(), device))
    }
}

/// Looks up a tensor that must have this shape.
fn tensor<'a>(weights: &'a Weights, name: &str, shape: &[usize]) -> Result<ArrayViewD<'a, f32>, Error> {
    let found = weights.get(name).ok_or_else(|| Error::MissingTensor(name.into()))?;
    if found.shape() != shape {
        return Err(Error::TensorShape { name: name.into(), found: found.shape().into(), expected: shape.into() });
    }
    Ok(found)
}

fn values<'a>(weights: &'a Weights, name: &str, shape: &[usize]) -> Result<&'a [f32], Error> {
    let not_contiguous = || Error::Weights(format!("the tensor {name} is not stored row by row"));
    tensor(weights, name, shape)?.to_slice().ok_or_else(not_contiguous)
}

/// Moves layers from the names that `transformers` gives them to ours.
struct Renaming {
    from: Weights,
    to: Weights,
}

impl Renaming {
    fn new(from: Weights) -> Self {
        Self { from, to: Weights::default() }
    }

    fn take(&mut self, name: &str) -> Result<ArrayD<f32>, Error> {
        self.from.remove(name).ok_or_else(|| Error::MissingTensor(name.into()))
    }

    /// Moves the weight and the bias of a layer.
    fn layer(&mut self, old: &str, new: &str) -> Result<(), Error> {
        for part in ["weight", "bias"] {
            let values = self.take(&format!("{old}.{part}"))?;
            self.to.insert(format!("{new}.{part}"), values);
        }
        Ok(())
    }

    /// Joins the layers `query`, `key` and `value` under `old` into one.
    fn query_key_value(&mut self, old: &str, new: &str) -> Result<(), Error> {
        for part in ["weight", "bias"] {
            let [query, key, value] =
                ["query", "key", "value"].map(|layer| self.take(&format!("{old}.{layer}.{part}")));
            let joined = ndarray::concatenate(Axis(0), &[query?.view(), key?.view(), value?.view()]);
            let joined = joined.map_err(|_| Error::Weights(format!("the layers of {old} differ in shape")))?;
            self.to.insert(format!("{new}.{part}"), joined.as_standard_layout().into_owned());
        }
        Ok(())
    }
}

/// The keys of a hub's `config.json` that say what kind of network it is.
#[derive(Deserialize)]
struct HubKind {
    model_type: Option<String>,
    hidden_act: Option<String>,
}

/// Reads a hub's `config.json`, which must be of this `model_type`.
fn parse_hub_config<T: serde::de::DeserializeOwned>(json: &[u8], model_type: &str) -> Result<T, Error> {
    let invalid = |error: serde_json::Error| Error::Config(error.to_string());
    let kind: HubKind = serde_json::from_slice(json).map_err(invalid)?;
    let found = kind.model_type.unwrap_or_default();
    if found != model_type {
        return Err(Error::Config(format!("its model_type is {found:?}, and not {model_type:?}")));
    }
    if let Some(activation) = kind.hidden_act.filter(|activation| activation != "gelu") {
        return Err(Error::Config(format!("its hidden_act is {activation:?}, and not \"gelu\"")));
    }
    serde_json::from_slice(json).map_err(invalid)
}
