//! A transformer's blocks in stock Burn operations: their definition, and what runs wherever the kernels do not.

use burn::tensor::activation::softmax;
use burn::tensor::{Device, Tensor, TensorData};

use crate::Activation;
use crate::stock::activate;
use crate::{BlockShape, BlockWeights, NormPlacement, Pooling, WeightAndBias};

pub(super) struct StockBlocks {
    shape: BlockShape,
    blocks: Vec<Block>,
    outer_norm: Layer,
}

struct Block {
    attention_norm: Layer,
    query_key_value: Layer,
    projection: Layer,
    mlp_norm: Layer,
    expansion: Layer,
    contraction: Layer,
}

/// A linear layer, or a layer norm.
struct Layer {
    /// This is `[inputs, outputs]`, and for a norm `[1, outputs]`.
    weight: Tensor<2>,
    bias: Tensor<2>,
}

impl Layer {
    fn new(WeightAndBias { weight, bias }: WeightAndBias, device: &Device) -> Self {
        let upload = |values: &[f32]| {
            let data = TensorData::new(values.to_vec(), [bias.len(), values.len() / bias.len()]);
            Tensor::<2>::from_data(data, device).transpose()
        };
        Self { weight: upload(weight), bias: upload(bias) }
    }

    fn linear(&self, tokens: Tensor<2>) -> Tensor<2> {
        tokens.matmul(self.weight.clone()) + self.bias.clone()
    }

    fn normalise(&self, tokens: Tensor<2>, epsilon: f32) -> Tensor<2> {
        let centred = tokens.clone() - tokens.mean_dim(1);
        let variance = (centred.clone() * centred.clone()).mean_dim(1);
        centred / (variance + epsilon).sqrt() * self.weight.clone() + self.bias.clone()
    }
}

impl StockBlocks {
    pub(super) fn new(shape: BlockShape, blocks: &[BlockWeights], outer_norm: WeightAndBias, device: &Device) -> Self {
        let upload = |block: &BlockWeights| Block {
            attention_norm: Layer::new(block.attention_norm, device),
            query_key_value: Layer::new(block.query_key_value, device),
            projection: Layer::new(block.projection, device),
            mlp_norm: Layer::new(block.mlp_norm, device),
            expansion: Layer::new(block.expansion, device),
            contraction: Layer::new(block.contraction, device),
        };
        Self { shape, blocks: blocks.iter().map(upload).collect(), outer_norm: Layer::new(outer_norm, device) }
    }

    pub(super) fn forward(&self, mut tokens: Tensor<2>, lengths: &[usize]) -> Tensor<2> {
        let BlockShape { epsilon, norms, pooling, .. } = self.shape;
        if norms == NormPlacement::After {
            tokens = self.outer_norm.normalise(tokens, epsilon);
        }
        for block in &self.blocks {
            tokens = self.residual(tokens, &block.attention_norm, |tokens| {
                let mixed = by_length(block.query_key_value.linear(tokens), lengths, |batch| self.attend(batch));
                block.projection.linear(mixed)
            });
            tokens = self.residual(tokens, &block.mlp_norm, |tokens| {
                block.contraction.linear(activate(Activation::Gelu, block.expansion.linear(tokens)))
            });
        }
        if norms == NormPlacement::Before {
            tokens = self.outer_norm.normalise(tokens, epsilon);
        }
        by_length(tokens, lengths, |batch| match pooling {
            Pooling::First => batch.narrow(1, 0, 1),
            Pooling::Mean => batch.mean_dim(1),
        })
    }

    /// Adds the result of `branch` to the tokens, with the norm in its place.
    fn residual(&self, tokens: Tensor<2>, norm: &Layer, branch: impl Fn(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
        match self.shape.norms {
            NormPlacement::Before => tokens.clone() + branch(norm.normalise(tokens, self.shape.epsilon)),
            NormPlacement::After => norm.normalise(tokens.clone() + branch(tokens), self.shape.epsilon),
        }
    }

    /// Turns `[sequences, length, 3·width]` of queries, keys and values into `[sequences, length, width]`.
    fn attend(&self, batch: Tensor<3>) -> Tensor<3> {
        let BlockShape { width, heads, .. } = self.shape;
        let [count, length, _] = batch.dims();
        let head_size = width / heads;
        let [queries, keys, values] = [0, 1, 2].map(|part| {
            batch.clone().narrow(2, part * width, width).reshape([count, length, heads, head_size]).swap_dims(1, 2)
        });
        let scores = queries.matmul(keys.transpose()) / (head_size as f32).sqrt();
        softmax(scores, 3).matmul(values).swap_dims(1, 2).reshape([count, length, width])
    }
}

/// Applies `change` to each run of sequences of one length, as `[sequences, length, values]`, and joins the results' rows.
fn by_length(tokens: Tensor<2>, lengths: &[usize], change: impl Fn(Tensor<3>) -> Tensor<3>) -> Tensor<2> {
    let [_, values] = tokens.dims();
    let mut start = 0;
    let mut results = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let rows = run.len() * run[0];
        let batch = tokens.clone().narrow(0, start, rows).reshape([run.len(), run[0], values]);
        results.push(change(batch).flatten(0, 1));
        start += rows;
    }
    Tensor::cat(results, 0)
}
