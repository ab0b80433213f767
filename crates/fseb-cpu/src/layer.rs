use burn::nn::conv::Conv2d;
use burn::nn::{BatchNorm, Linear};
use burn::tensor::Tensor;

use crate::definitions::layer::{Activation, MaxPool, Tail};
use crate::{Engine, stock};

/// A convolution on `[N, H, W, C]`, then optionally batch norm, a residual sum, a max-pool and an activation, in
/// that order. Every activation but GELU is monotone, so for those the order of the last two makes no difference.
#[derive(Debug, Clone)]
#[must_use]
pub struct Conv<'a> {
    conv: &'a Conv2d,
    tail: Tail<'a>,
    #[cfg_attr(not(feature = "kernels"), expect(dead_code))]
    engine: Engine,
}

impl<'a> Conv<'a> {
    /// The convolution alone.
    pub fn new(conv: &'a Conv2d) -> Self {
        Self { conv, tail: Tail::default(), engine: Engine::default() }
    }

    /// Normalises the channels, and in training updates the running statistics, as `norm` itself would.
    pub fn norm(mut self, norm: &'a BatchNorm) -> Self {
        self.tail.norm = Some(norm);
        self
    }

    /// Adds a tensor of the convolution's output shape.
    pub fn residual(mut self, residual: Tensor<4>) -> Self {
        self.tail.residual = Some(residual);
        self
    }

    /// Applies an activation.
    pub fn activation(mut self, activation: Activation) -> Self {
        self.tail.activation = activation;
        self
    }

    /// Keeps the largest value of each window.
    pub fn max_pool(mut self, pool: MaxPool) -> Self {
        self.tail.pool = Some(pool);
        self
    }

    /// Overrules the default engine.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// `[N, H, W, C]` to `[N, H', W', C']`.
    ///
    /// # Panics
    ///
    /// As Burn's layers do, if the shapes do not fit together.
    pub fn forward(self, images: Tensor<4>) -> Tensor<4> {
        #[cfg(feature = "kernels")]
        if let Some(output) = crate::flex::conv(self.engine, self.conv, &self.tail, &images) {
            return output;
        }
        stock::conv(self.conv, self.tail, images)
    }
}

/// A linear layer on `[N, C]`, then optionally batch norm and an activation.
#[derive(Debug, Clone)]
#[must_use]
pub struct Dense<'a> {
    linear: &'a Linear,
    tail: Tail<'a>,
    #[cfg_attr(not(feature = "kernels"), expect(dead_code))]
    engine: Engine,
}

impl<'a> Dense<'a> {
    /// The linear layer alone.
    pub fn new(linear: &'a Linear) -> Self {
        Self { linear, tail: Tail::default(), engine: Engine::default() }
    }

    /// Normalises the columns, and in training updates the running statistics, as `norm` itself would.
    pub fn norm(mut self, norm: &'a BatchNorm) -> Self {
        self.tail.norm = Some(norm);
        self
    }

    /// Applies an activation.
    pub fn activation(mut self, activation: Activation) -> Self {
        self.tail.activation = activation;
        self
    }

    /// Overrules the default engine.
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// `[N, C]` to `[N, C']`.
    ///
    /// # Panics
    ///
    /// As Burn's layers do, if the shapes do not fit together.
    pub fn forward(self, rows: Tensor<2>) -> Tensor<2> {
        #[cfg(feature = "kernels")]
        if let Some(output) = crate::flex::dense(self.engine, self.linear, &self.tail, &rows) {
            return output;
        }
        stock::dense(self.linear, &self.tail, rows)
    }
}

/// `[N, H, W, C]` to `[N, C·H·W]` in PyTorch's order, channel by channel, so that the weights of the next layer
/// are PyTorch's too.
pub fn flatten(images: Tensor<4>) -> Tensor<2> {
    #[cfg(feature = "kernels")]
    if let Some(rows) = crate::flex::flatten(Engine::default(), &images) {
        return rows;
    }
    let [count, height, width, channels] = images.dims();
    images.reshape([count, height * width, channels]).swap_dims(1, 2).reshape([count, channels * height * width])
}

/// `[N, H, W, C]` to `[N, C]`: the mean of each channel.
pub fn global_average_pool(images: Tensor<4>) -> Tensor<2> {
    let [count, height, width, channels] = images.dims();
    images.reshape([count, height * width, channels]).mean_dim(1).reshape([count, channels])
}
