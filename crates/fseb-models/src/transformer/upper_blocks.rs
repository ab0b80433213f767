//! The upper blocks of an encoder, as a module that can be trained.

use std::ops::Range;

use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::tensor::{Device, Int, Tensor, TensorData};
use fseb_cpu::{
    Activation, BlockShape, BlockWeights, Dense, Engine, LinearWeights, Matrix, NormPlacement, NormWeights, Pooling,
    RelativeBias, SelfAttention, layer_norm,
};

use super::tensors::{relative_bias, take_block, take_norm};
use crate::{Error, Weights};

/// The last blocks of a transformer encoder, and its pooling. [`SentenceEncoderConfig::split`](crate::SentenceEncoderConfig::split)
/// and [`VisionTransformerConfig::split`](crate::VisionTransformerConfig::split) make them.
#[derive(Module, Debug)]
pub struct UpperBlocks {
    blocks: Vec<Block>,
    /// A vision transformer has a norm after its last block.
    norm: Option<Norm>,
    #[module(skip)]
    shape: BlockShape,
    #[module(skip)]
    relative_bias: Option<RelativeBias>,
    /// The index of the first of these blocks in the whole encoder.
    first: usize,
}

/// The fields have the names that timm gives them.
#[derive(Module, Debug)]
struct Block {
    norm1: Norm,
    attn: Attention,
    norm2: Norm,
    mlp: FeedForward,
}

#[derive(Module, Debug)]
struct Attention {
    qkv: Linear,
    proj: Linear,
}

#[derive(Module, Debug)]
struct FeedForward {
    fc1: Linear,
    fc2: Linear,
}

#[derive(Module, Debug)]
struct Norm {
    weight: Param<Tensor<1>>,
    bias: Param<Tensor<1>>,
}

fn parameter<const D: usize>(values: Vec<f32>, shape: [usize; D], device: &Device) -> Param<Tensor<D>> {
    Param::from_tensor(Tensor::from_data(TensorData::new(values, shape), device))
}

fn linear(LinearWeights { weight, bias }: LinearWeights, device: &Device) -> Result<Linear, Error> {
    let Matrix::Float(values) = weight else { return Err(Error::Weights("weights in int8 cannot be trained".into())) };
    let outputs = bias.len();
    let inputs = values.len() / outputs;
    let transposed = (0..inputs).flat_map(|input| values[input..].iter().step_by(inputs)).copied().collect();
    Ok(Linear {
        weight: parameter(transposed, [inputs, outputs], device),
        bias: Some(parameter(bias, [outputs], device)),
    })
}

impl Norm {
    fn new(NormWeights { weight, bias }: NormWeights, device: &Device) -> Self {
        let shape = [weight.len()];
        Self { weight: parameter(weight, shape, device), bias: parameter(bias, shape, device) }
    }

    fn forward(&self, tokens: Tensor<2>, epsilon: f32) -> Tensor<2> {
        layer_norm(Engine::default(), tokens, self.weight.val(), self.bias.val(), epsilon)
    }
}

impl Block {
    fn new(weights: BlockWeights, device: &Device) -> Result<Self, Error> {
        Ok(Self {
            norm1: Norm::new(weights.attention_norm, device),
            attn: Attention {
                qkv: linear(weights.query_key_value, device)?,
                proj: linear(weights.projection, device)?,
            },
            norm2: Norm::new(weights.mlp_norm, device),
            mlp: FeedForward { fc1: linear(weights.expansion, device)?, fc2: linear(weights.contraction, device)? },
        })
    }

    /// With `kept` rows, the result has those alone, and the layers after the attention skip all others.
    fn forward(
        &self,
        mut tokens: Tensor<2>,
        attention: &SelfAttention,
        shape: BlockShape,
        kept: Option<Tensor<1, Int>>,
    ) -> Tensor<2> {
        let norm_if = |placement: NormPlacement, norm: &Norm, tokens| {
            if shape.norms == placement { norm.forward(tokens, shape.epsilon) } else { tokens }
        };

        let input = norm_if(NormPlacement::Before, &self.norm1, tokens.clone());
        let mut mixed = attention.forward(Engine::default(), Dense::new(&self.attn.qkv).forward(input));
        if let Some(kept) = kept {
            tokens = tokens.select(0, kept.clone());
            mixed = mixed.select(0, kept);
        }
        let tokens = norm_if(NormPlacement::After, &self.norm1, tokens + Dense::new(&self.attn.proj).forward(mixed));

        let input = norm_if(NormPlacement::Before, &self.norm2, tokens.clone());
        let hidden = Dense::new(&self.mlp.fc1).activation(Activation::Gelu).forward(input);
        norm_if(NormPlacement::After, &self.norm2, tokens + Dense::new(&self.mlp.fc2).forward(hidden))
    }
}

impl UpperBlocks {
    pub(super) fn new(
        weights: &Weights,
        shape: BlockShape,
        indices: Range<usize>,
        device: &Device,
    ) -> Result<Self, Error> {
        if indices.is_empty() {
            return Err(Error::ZeroSize("blocks"));
        }
        let mut weights = weights.clone();
        let first = indices.start;
        let blocks = indices.map(|index| Block::new(take_block(&mut weights, index, shape)?, device));
        let blocks = blocks.collect::<Result<_, _>>()?;
        let outer_norm = take_norm(&mut weights, "norm", shape.width)?;
        let norm = (shape.norms == NormPlacement::Before).then(|| Norm::new(outer_norm, device));
        Ok(Self { blocks, norm, shape, relative_bias: relative_bias(&weights, shape.heads)?, first })
    }

    /// Turns the hidden states of the blocks below, `[tokens, width]`, into `[sequences, width]`. The sequences have these
    /// `lengths`, and lie one after another with no padding.
    ///
    /// # Panics
    ///
    /// If a sequence is empty, or if the tokens are of another shape.
    pub fn features(&self, mut tokens: Tensor<2>, lengths: &[usize]) -> Tensor<2> {
        let BlockShape { heads, pooling, epsilon, .. } = self.shape;
        let device = tokens.device();
        let attention = SelfAttention { heads, lengths: lengths.into(), relative_bias: self.relative_bias.clone() };
        for (index, block) in self.blocks.iter().enumerate() {
            let keeps_firsts = pooling == Pooling::First && index + 1 == self.blocks.len();
            tokens = block.forward(tokens, &attention, self.shape, keeps_firsts.then(|| first_rows(lengths, &device)));
        }
        if let Some(norm) = &self.norm {
            tokens = norm.forward(tokens, epsilon);
        }
        match pooling {
            Pooling::First => tokens,
            Pooling::Mean => averaging(lengths, &device).matmul(tokens),
        }
    }

    /// The weights of these blocks, under the names that they have in the whole encoder.
    pub fn weights(&self) -> Result<Weights, Error> {
        let mut weights = Weights::default();
        for (index, block) in self.blocks.iter().enumerate() {
            weights.insert_all(&format!("blocks.{}.", self.first + index), Weights::of(block)?);
        }
        weights.insert_all("norm.", Weights::of(&self.norm)?);
        Ok(weights)
    }
}

/// The row at which each sequence begins.
fn starts(lengths: &[usize]) -> impl Iterator<Item = usize> {
    lengths.iter().scan(0, |next, length| Some(std::mem::replace(next, *next + length)))
}

fn first_rows(lengths: &[usize], device: &Device) -> Tensor<1, Int> {
    Tensor::from_data(TensorData::new(starts(lengths).map(|row| row as i64).collect(), [lengths.len()]), device)
}

/// The `[sequences, tokens]` matrix that averages the tokens of each sequence.
fn averaging(lengths: &[usize], device: &Device) -> Tensor<2> {
    let tokens = lengths.iter().sum();
    let mut shares = vec![0.0; lengths.len() * tokens];
    for ((row, start), &length) in shares.chunks_mut(tokens).zip(starts(lengths)).zip(lengths) {
        row[start..][..length].fill((length as f32).recip());
    }
    Tensor::from_data(TensorData::new(shares, [lengths.len(), tokens]), device)
}
