//! The shape and the weights of a transformer's blocks.

use std::sync::Arc;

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

/// The weight of a linear layer, as `[outputs, inputs]` and row by row.
#[derive(Debug, Clone, PartialEq)]
pub enum Matrix {
    /// The layer computes in `f32`.
    Float(Vec<f32>),
    /// The layer multiplies whole numbers. It rounds the inputs of each token to 256 even steps, which reach from the lowest
    /// of them to the highest and include 0.
    Int8 {
        /// None is further from 0 than [`INT8_LIMIT`](Self::INT8_LIMIT).
        values: Vec<i8>,
        /// Each row stands for its values times its scale.
        scales: Vec<f32>,
    },
}

/// The parameters of a linear layer.
#[derive(Debug, Clone, PartialEq)]
pub struct LinearWeights {
    /// Its weight.
    pub weight: Matrix,
    /// One value for each output.
    pub bias: Vec<f32>,
}

/// The parameters of a layer norm.
#[derive(Debug, Clone, PartialEq)]
pub struct NormWeights {
    /// The factor on each standardised value.
    pub weight: Vec<f32>,
    /// What is then added.
    pub bias: Vec<f32>,
}

/// The parameters of one block: self-attention and then an MLP with GELU, each inside a residual sum.
#[derive(Debug, Clone, PartialEq)]
pub struct BlockWeights {
    /// The layer norm that belongs to the attention.
    pub attention_norm: NormWeights,
    /// The layer that makes the queries, then the keys and then the values.
    pub query_key_value: LinearWeights,
    /// The layer that follows the attention.
    pub projection: LinearWeights,
    /// The layer norm that belongs to the MLP.
    pub mlp_norm: NormWeights,
    /// The MLP's first layer.
    pub expansion: LinearWeights,
    /// The MLP's second layer.
    pub contraction: LinearWeights,
}

/// What each head adds to a score, by how far the key lies after the query. MPNet has this.
#[derive(Debug, Clone, PartialEq)]
pub struct RelativeBias {
    /// This is `[heads, 2·reach + 1]`, for the distances from `-reach` to `reach`.
    pub values: Arc<[f32]>,
    /// A greater distance counts as this one.
    pub reach: usize,
}

impl Matrix {
    /// AVX2 adds two products of bytes in 16 bits, which larger weights would overflow. With this limit, every processor gets
    /// the same sums.
    pub const INT8_LIMIT: i8 = 64;
}

impl LinearWeights {
    fn has_size(&self, outputs: usize, inputs: usize) -> bool {
        let weight_fits = match &self.weight {
            Matrix::Float(values) => values.len() == outputs * inputs,
            Matrix::Int8 { values, scales } => values.len() == outputs * inputs && scales.len() == outputs,
        };
        weight_fits && self.bias.len() == outputs
    }
}

impl NormWeights {
    pub(crate) fn has_size(&self, width: usize) -> bool {
        self.weight.len() == width && self.bias.len() == width
    }
}

impl BlockWeights {
    pub(crate) fn fits(&self, BlockShape { width, hidden, .. }: BlockShape) -> bool {
        self.attention_norm.has_size(width)
            && self.query_key_value.has_size(3 * width, width)
            && self.projection.has_size(width, width)
            && self.mlp_norm.has_size(width)
            && self.expansion.has_size(hidden, width)
            && self.contraction.has_size(width, hidden)
    }
}

impl RelativeBias {
    pub(crate) fn fits(&self, heads: usize) -> bool {
        self.values.len() == heads * (2 * self.reach + 1)
    }

    /// The bias of a head between the tokens at these two positions.
    #[inline]
    pub(crate) fn between(&self, head: usize, query: usize, key: usize) -> f32 {
        let place = (key + self.reach).saturating_sub(query).min(2 * self.reach);
        self.values[head * (2 * self.reach + 1) + place]
    }
}

/// Self-attention within each of some sequences, whose tokens lie one after another.
#[derive(Debug, Clone, PartialEq)]
pub struct SelfAttention {
    /// The number of heads.
    pub heads: usize,
    /// The number of tokens of each sequence.
    pub lengths: Arc<[usize]>,
    /// Any bias of the scores. It is not trained.
    pub relative_bias: Option<RelativeBias>,
}
