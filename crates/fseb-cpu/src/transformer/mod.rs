//! The blocks of a frozen transformer encoder.

mod stock;

use std::fmt;

use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use self::stock::StockBlocks;
use crate::Engine;

/// Where a transformer has its layer norms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NormPlacement {
    /// One comes before each attention and each MLP, and the outer one after the last block, as in a vision transformer.
    Before,
    /// One follows each residual sum, and the outer one comes before the first block, as in BERT.
    After,
}

/// How the tokens of a sequence become one vector.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pooling {
    /// The first token is taken.
    First,
    /// All tokens are averaged.
    Mean,
}

/// The sizes and the layout of a transformer's blocks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct BlockShape {
    /// The number of values of each token.
    pub width: usize,
    /// The number of attention heads. It divides the width.
    pub heads: usize,
    /// The width of each MLP's hidden layer.
    pub hidden: usize,
    /// What a layer norm adds to the variance.
    pub epsilon: f32,
    /// Where the layer norms are.
    pub norms: NormPlacement,
    /// What is returned for a sequence.
    pub pooling: Pooling,
}

/// The parameters of a linear layer, whose weight is `[outputs, inputs]` as in PyTorch, or those of a layer norm.
#[derive(Debug, Clone, Copy)]
pub struct WeightAndBias<'a> {
    /// The weight, row by row.
    pub weight: &'a [f32],
    /// One value for each output.
    pub bias: &'a [f32],
}

/// The parameters of one block: self-attention and then an MLP with GELU, each inside a residual sum.
#[derive(Debug, Clone, Copy)]
pub struct BlockWeights<'a> {
    /// The layer norm that belongs to the attention.
    pub attention_norm: WeightAndBias<'a>,
    /// The layer that makes the queries, then the keys and then the values.
    pub query_key_value: WeightAndBias<'a>,
    /// The layer that follows the attention.
    pub projection: WeightAndBias<'a>,
    /// The layer norm that belongs to the MLP.
    pub mlp_norm: WeightAndBias<'a>,
    /// The MLP's first layer.
    pub expansion: WeightAndBias<'a>,
    /// The MLP's second layer.
    pub contraction: WeightAndBias<'a>,
}

impl WeightAndBias<'_> {
    /// Cuts a layer into three that each have a third of its outputs.
    #[cfg(feature = "kernels")]
    pub(crate) fn thirds(self) -> [Self; 3] {
        let weights = self.weight.len() / 3;
        let biases = self.bias.len() / 3;
        [0, 1, 2].map(|third| Self {
            weight: &self.weight[third * weights..][..weights],
            bias: &self.bias[third * biases..][..biases],
        })
    }

    fn has_size(self, outputs: usize, inputs: usize) -> bool {
        self.bias.len() == outputs && self.weight.len() == outputs * inputs
    }
}

impl BlockWeights<'_> {
    fn fits(&self, BlockShape { width, hidden, .. }: BlockShape) -> bool {
        self.attention_norm.has_size(width, 1)
            && self.query_key_value.has_size(3 * width, width)
            && self.projection.has_size(width, width)
            && self.mlp_norm.has_size(width, 1)
            && self.expansion.has_size(hidden, width)
            && self.contraction.has_size(width, hidden)
    }
}

/// The blocks of a transformer encoder, for inference alone. For the kernels, its weights are packed once.
///
/// The sequences of a batch lie one after another, so no work is spent on padding. With the kernels, a sequence gives
/// the same bits in any batch.
pub struct TransformerBlocks {
    shape: BlockShape,
    blocks: Blocks,
}

enum Blocks {
    Stock(Box<StockBlocks>),
    #[cfg(feature = "kernels")]
    Packed(crate::kernels::transformer::PackedBlocks),
}

impl TransformerBlocks {
    /// Copies the weights to `device`. The kernels take heads whose size divides 64, and stock operations take any.
    ///
    /// # Panics
    ///
    /// If there is no block, if the heads do not divide the width, or if a weight is not of the size that `shape` gives it.
    #[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
    pub fn new(
        shape: BlockShape,
        blocks: &[BlockWeights],
        outer_norm: WeightAndBias,
        engine: Engine,
        device: &Device,
    ) -> Self {
        assert!(shape.width > 0 && shape.width.is_multiple_of(shape.heads), "the heads do not divide the width");
        let weights_fit = blocks.iter().all(|block| block.fits(shape)) && outer_norm.has_size(shape.width, 1);
        assert!(weights_fit && !blocks.is_empty(), "the weights do not fit the shape");
        #[cfg(feature = "kernels")]
        if let Some(packed) = crate::flex::pack_blocks(engine, shape, blocks, outer_norm, device) {
            return Self { shape, blocks: Blocks::Packed(packed) };
        }
        Self { shape, blocks: Blocks::Stock(StockBlocks::new(shape, blocks, outer_norm, device).into()) }
    }

    /// Turns `[tokens, width]` into `[sequences, width]`, where `lengths` has the number of tokens of each sequence.
    /// Stock operations are fastest if sequences of one length are next to each other.
    ///
    /// # Panics
    ///
    /// If there is no sequence or an empty one, or if the tokens are of another shape or on another device.
    pub fn forward(&self, tokens: Tensor<2>, lengths: &[usize]) -> Tensor<2> {
        assert!(!lengths.is_empty() && !lengths.contains(&0), "there must be sequences, and none may be empty");
        assert_eq!(tokens.dims(), [lengths.iter().sum(), self.shape.width], "the tokens do not fit the lengths");
        match &self.blocks {
            Blocks::Stock(blocks) => blocks.forward(tokens, lengths),
            #[cfg(feature = "kernels")]
            Blocks::Packed(blocks) => crate::flex::run_blocks(blocks, &tokens, lengths),
        }
    }
}

impl fmt::Debug for TransformerBlocks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TransformerBlocks").field("shape", &self.shape).finish_non_exhaustive()
    }
}
