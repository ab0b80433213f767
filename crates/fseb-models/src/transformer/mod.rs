//! Transformer encoders: one for images and one for sentences, which share their blocks. They are frozen, but their upper
//! blocks can be split off and trained.
//!
//! Both keep their weights under the names that timm gives a vision transformer's.

mod bert;
mod dinov2;
mod quantise;
mod renaming;
mod resize;
mod sentence;
mod tensors;
mod upper_blocks;
mod vision;

use burn::tensor::Device;
use fseb_cpu::{BlockShape, Engine, NormPlacement, Pooling, TransformerBlocks};
use serde::{Deserialize, Serialize};

pub use self::sentence::{SentenceEncoder, SentenceEncoderConfig};
use self::tensors::{SCALES, put_block, relative_bias, take_block, take_norm};
pub use self::upper_blocks::UpperBlocks;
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
    fn shape(&self, norms: NormPlacement, pooling: Pooling) -> Result<BlockShape, Error> {
        let Self { width, blocks, heads, hidden, epsilon } = *self;
        if [width, blocks, hidden].contains(&0) {
            return Err(Error::ZeroSize("blocks"));
        }
        if !width.is_multiple_of(heads) {
            return Err(Error::Config(format!("{heads} heads do not divide a width of {width}")));
        }
        Ok(BlockShape { width, heads, hidden, epsilon, norms, pooling })
    }

    /// The indices of the last `count` blocks, or of all if there are fewer.
    fn upper(&self, count: usize) -> std::ops::Range<usize> {
        self.blocks.saturating_sub(count)..self.blocks
    }
}

/// The engine for an encoder with these weights.
fn engine_for(weights: &Weights) -> Engine {
    let is_int8 = weights.iter().any(|(name, _)| name.ends_with(SCALES));
    if is_int8 { Engine::default().for_int8() } else { Engine::default() }
}

/// Takes the first `count` blocks out of `weights`, and builds them.
fn take_blocks(
    weights: &mut Weights,
    shape: BlockShape,
    count: usize,
    device: &Device,
) -> Result<TransformerBlocks, Error> {
    let outer_norm = take_norm(&mut weights.clone(), "norm", shape.width)?;
    let bias = relative_bias(weights, shape.heads)?;
    let mut blocks = TransformerBlocks::new(shape, outer_norm, bias, engine_for(weights), device);
    for index in 0..count {
        blocks.push(take_block(weights, index, shape)?);
    }
    Ok(blocks)
}

/// Undoes [`take_blocks`].
fn with_blocks(others: &Weights, blocks: &TransformerBlocks) -> Weights {
    let mut weights = others.clone();
    for (index, block) in blocks.weights().into_iter().enumerate() {
        put_block(&mut weights, index, block);
    }
    weights
}
