//! The module, and what FS-EB needs to know of it.

use burn::nn::conv::{Conv1d, Conv1dConfig};
use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use burn::tensor::activation::relu;
use fseb_objectives::Network;

use crate::data::CLASSES;

/// Two convolutions, a mean over the time, and a linear head.
#[derive(Module, Debug)]
pub struct WaveNetwork {
    first: Conv1d,
    second: Conv1d,
    head: Linear,
}

impl WaveNetwork {
    /// Draws the initial weights.
    pub fn new(device: &Device) -> Self {
        Self {
            first: Conv1dConfig::new(1, 8, 5).with_stride(2).init(device),
            second: Conv1dConfig::new(8, 8, 3).with_stride(2).init(device),
            head: LinearConfig::new(8, CLASSES.len()).init(device),
        }
    }
}

impl Network for WaveNetwork {
    type Input = Tensor<3>;

    fn features(&self, signals: Tensor<3>) -> Tensor<2> {
        let hidden = relu(self.first.forward(signals));
        relu(self.second.forward(hidden)).mean_dim(2).squeeze_dim(2)
    }

    fn head(&self) -> &Linear {
        &self.head
    }
}
