//! The shape and the weights of a transformer's blocks.

use serde::{Deserialize, Serialize};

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

    pub(crate) fn has_size(self, outputs: usize, inputs: usize) -> bool {
        self.bias.len() == outputs && self.weight.len() == outputs * inputs
    }
}

impl BlockWeights<'_> {
    pub(crate) fn fits(&self, BlockShape { width, hidden, .. }: BlockShape) -> bool {
        self.attention_norm.has_size(width, 1)
            && self.query_key_value.has_size(3 * width, width)
            && self.projection.has_size(width, width)
            && self.mlp_norm.has_size(width, 1)
            && self.expansion.has_size(hidden, width)
            && self.contraction.has_size(width, hidden)
    }
}
