//! Frozen blocks in stock Burn operations: their definition, and what runs wherever the kernels do not.

use burn::tensor::{Device, Tensor, TensorData};

use super::layers::{by_length, layer_norm};
use crate::stock::activate;
use crate::{
    Activation, BlockShape, BlockWeights, Engine, LinearWeights, Matrix, NormPlacement, NormWeights, Pooling,
    RelativeBias, SelfAttention,
};

pub(super) struct StockBlocks {
    shape: BlockShape,
    blocks: Vec<Block>,
    outer_norm: Norm,
    relative_bias: Option<RelativeBias>,
    device: Device,
}

struct Block {
    attention_norm: Norm,
    query_key_value: Linear,
    projection: Linear,
    mlp_norm: Norm,
    expansion: Linear,
    contraction: Linear,
    /// The weights stay on the host too, so that saving them need not wait for a device.
    weights: BlockWeights,
}

struct Linear {
    /// This is `[inputs, outputs]`.
    weight: Tensor<2>,
    bias: Tensor<2>,
    /// Whether the inputs are rounded as [`Matrix::Int8`] says.
    rounds_inputs: bool,
}

struct Norm {
    weight: Tensor<1>,
    bias: Tensor<1>,
}

fn upload<const D: usize>(values: Vec<f32>, shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

impl Linear {
    fn new(LinearWeights { weight, bias }: &LinearWeights, device: &Device) -> Self {
        let outputs = bias.len();
        let values = match weight {
            Matrix::Float(values) => values.clone(),
            Matrix::Int8 { values, scales } => {
                let rows = values.chunks(values.len() / outputs).zip(scales);
                rows.flat_map(|(row, scale)| row.iter().map(move |&value| f32::from(value) * scale)).collect()
            }
        };
        let inputs = values.len() / outputs;
        Self {
            weight: upload(values, [outputs, inputs], device).transpose(),
            bias: upload(bias.clone(), [1, outputs], device),
            rounds_inputs: matches!(weight, Matrix::Int8 { .. }),
        }
    }

    fn forward(&self, mut tokens: Tensor<2>) -> Tensor<2> {
        if self.rounds_inputs {
            let lowest = tokens.clone().min_dim(1).clamp_max(0.0);
            let highest = tokens.clone().max_dim(1).clamp_min(0.0);
            let step = ((highest - lowest.clone()) / 255.0).clamp_min(1e-30);
            tokens = ((tokens - lowest.clone()) / step.clone()).round() * step + lowest;
        }
        tokens.matmul(self.weight.clone()) + self.bias.clone()
    }
}

impl Norm {
    fn new(NormWeights { weight, bias }: &NormWeights, device: &Device) -> Self {
        let [weight, bias] = [weight, bias].map(|values| upload(values.clone(), [values.len()], device));
        Self { weight, bias }
    }

    fn forward(&self, tokens: Tensor<2>, epsilon: f32) -> Tensor<2> {
        layer_norm(Engine::Stock, tokens, self.weight.clone(), self.bias.clone(), epsilon)
    }
}

impl StockBlocks {
    pub(super) fn new(
        shape: BlockShape,
        outer_norm: &NormWeights,
        relative_bias: Option<RelativeBias>,
        device: &Device,
    ) -> Self {
        let outer_norm = Norm::new(outer_norm, device);
        Self { shape, blocks: Vec::new(), outer_norm, relative_bias, device: device.clone() }
    }

    pub(super) fn push(&mut self, weights: BlockWeights) {
        let device = &self.device;
        self.blocks.push(Block {
            attention_norm: Norm::new(&weights.attention_norm, device),
            query_key_value: Linear::new(&weights.query_key_value, device),
            projection: Linear::new(&weights.projection, device),
            mlp_norm: Norm::new(&weights.mlp_norm, device),
            expansion: Linear::new(&weights.expansion, device),
            contraction: Linear::new(&weights.contraction, device),
            weights,
        });
    }

    pub(super) fn weights(&self) -> Vec<BlockWeights> {
        self.blocks.iter().map(|block| block.weights.clone()).collect()
    }

    pub(super) fn forward(&self, tokens: Tensor<2>, lengths: &[usize]) -> Tensor<2> {
        let BlockShape { epsilon, norms, pooling, .. } = self.shape;
        let mut tokens = self.hidden_states(tokens, lengths);
        if norms == NormPlacement::Before {
            tokens = self.outer_norm.forward(tokens, epsilon);
        }
        by_length(tokens, lengths, |batch| match pooling {
            Pooling::First => batch.narrow(1, 0, 1),
            Pooling::Mean => batch.mean_dim(1),
        })
    }

    pub(super) fn hidden_states(&self, mut tokens: Tensor<2>, lengths: &[usize]) -> Tensor<2> {
        let BlockShape { heads, epsilon, norms, .. } = self.shape;
        let attention = SelfAttention { heads, lengths: lengths.into(), relative_bias: self.relative_bias.clone() };
        if norms == NormPlacement::After {
            tokens = self.outer_norm.forward(tokens, epsilon);
        }
        for block in &self.blocks {
            tokens = self.residual(tokens, &block.attention_norm, |tokens| {
                block.projection.forward(attention.forward(Engine::Stock, block.query_key_value.forward(tokens)))
            });
            tokens = self.residual(tokens, &block.mlp_norm, |tokens| {
                block.contraction.forward(activate(Activation::Gelu, block.expansion.forward(tokens)))
            });
        }
        tokens
    }

    /// Adds the result of `branch` to the tokens, with the norm in its place.
    fn residual(&self, tokens: Tensor<2>, norm: &Norm, branch: impl Fn(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
        match self.shape.norms {
            NormPlacement::Before => tokens.clone() + branch(norm.forward(tokens, self.shape.epsilon)),
            NormPlacement::After => norm.forward(tokens.clone() + branch(tokens), self.shape.epsilon),
        }
    }
}
