use burn::module::Module;
use burn::nn::Linear;
use burn::nn::conv::Conv2d;
use burn::tensor::{Device, Tensor};
use fseb_cpu::{Activation, Conv, Dense, flatten};
use fseb_data::Seed;
use fseb_network::Network;

use crate::Error;
use crate::error::check_sizes;
use crate::init::Init;
use crate::shape::{check_rows, halved, halving};

/// The settings of a [`Cnn`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct CnnConfig {
    image: [usize; 3],
    outputs: usize,
}

impl CnnConfig {
    /// For images of `[height, width, channels]`.
    pub fn new(image: [usize; 3], outputs: usize) -> Self {
        Self { image, outputs }
    }

    /// Draws the initial weights.
    pub fn init(&self, seed: Seed, device: &Device) -> Result<Cnn, Error> {
        check_sizes(&self.image, self.outputs)?;
        let (mut init, [height, width]) = (Init::new(seed, device), halved(self.image, 2));
        Ok(Cnn {
            convs: [[self.image[2], 32], [32, 64]].map(|channels| init.conv(channels, 3, 1, true)).into(),
            dense: init.linear(64 * height * width, 256, true),
            head: init.linear(256, self.outputs, true),
            image: self.image,
        })
    }
}

/// Two pooled 3×3 convolutions of 32 and 64 channels and a dense layer of 256, with ReLU and no batch norm.
#[derive(Module, Debug)]
pub struct Cnn {
    convs: Vec<Conv2d>,
    dense: Linear,
    head: Linear,
    image: [usize; 3],
}

impl Network for Cnn {
    type Input = Tensor<4>;

    fn features(&self, mut images: Tensor<4>) -> Tensor<2> {
        for (conv, times) in self.convs.iter().zip(0..) {
            let pool = halving(halved(self.image, times));
            images = Conv::new(conv).activation(Activation::Relu).max_pool(pool).forward(images);
        }
        Dense::new(&self.dense).activation(Activation::Relu).forward(flatten(images))
    }

    fn head(&self) -> &Linear {
        &self.head
    }

    fn check(&self, images: &Tensor<4>) -> Result<(), fseb_network::Error> {
        check_rows(&images.dims(), &self.image)
    }
}
