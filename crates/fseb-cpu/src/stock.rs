//! The layers in stock Burn operations: their definition, and what runs wherever the kernels do not.

use std::f32::consts::FRAC_1_SQRT_2;

use burn::nn::Linear;
use burn::nn::conv::Conv2d;
use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use burn::tensor::module::max_pool2d;
use burn::tensor::ops::MaxPoolOptions;

use crate::Activation;
use crate::definitions::layer::Tail;

const CHANNELS_FIRST: [usize; 4] = [0, 3, 1, 2];
const CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];

pub(crate) fn conv(conv: &Conv2d, tail: Tail, images: Tensor<4>) -> Tensor<4> {
    let mut x = normalise(&tail, conv.forward(images.permute(CHANNELS_FIRST)));
    if let Some(residual) = tail.residual {
        x = x + residual.permute(CHANNELS_FIRST);
    }
    if let Some(pool) = tail.pool {
        x = max_pool2d(x, MaxPoolOptions::new(pool.size).with_stride(pool.stride).with_padding(pool.padding));
    }
    activate(tail.activation, x).permute(CHANNELS_LAST)
}

pub(crate) fn dense(linear: &Linear, tail: &Tail, rows: Tensor<2>) -> Tensor<2> {
    activate(tail.activation, normalise(tail, linear.forward(rows)))
}

fn normalise<const D: usize>(tail: &Tail, x: Tensor<D>) -> Tensor<D> {
    match tail.norm {
        Some(norm) => norm.forward(x),
        None => x,
    }
}

pub(crate) fn activate<const D: usize>(activation: Activation, x: Tensor<D>) -> Tensor<D> {
    match activation {
        Activation::Identity => x,
        Activation::Relu => relu(x),
        Activation::Tanh => x.tanh(),
        Activation::Elu => x.clone().mask_where(x.clone().lower_scalar(0.0), x.clamp_max(0.0).exp() - 1.0),
        // Most backends differentiate an approximation in Burn's own `gelu`.
        Activation::Gelu => x.clone() * ((x * FRAC_1_SQRT_2).erf() + 1.0) * 0.5,
    }
}

impl Activation {
    /// Applies it by itself, with Burn's own operations. As part of a layer it is faster.
    pub fn apply<const D: usize>(self, values: Tensor<D>) -> Tensor<D> {
        crate::stock::activate(self, values)
    }
}
