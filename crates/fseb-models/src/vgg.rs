use burn::module::Module;
use burn::nn::conv::Conv2d;
use burn::nn::{BatchNorm, Linear};
use burn::tensor::{Device, Tensor};
use fseb_cpu::{Activation, Conv, Dense, flatten};
use fseb_data::Seed;
use fseb_network::Network;

use crate::Error;
use crate::error::check_sizes;
use crate::init::Init;
use crate::shape::{check_rows, halved, halving};

/// The settings of a [`Vgg`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct VggConfig {
    image: [usize; 3],
    outputs: usize,
    width: usize,
}

impl VggConfig {
    /// For images of `[height, width, channels]`.
    pub fn new(image: [usize; 3], outputs: usize) -> Self {
        Self { image, outputs, width: 32 }
    }

    /// Sets the channels of the first convolution, in proportion to which the others grow. The default is 32.
    pub fn with_width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    /// Draws the initial weights.
    pub fn init(&self, seed: Seed, device: &Device) -> Result<Vgg, Error> {
        check_sizes(&[&self.image[..], &[self.width]].concat(), self.outputs)?;
        let (mut init, [height, width]) = (Init::new(seed, device), halved(self.image, 3));
        let channels = [self.image[2], self.width, 2 * self.width, 2 * self.width, 4 * self.width, 4 * self.width];
        let (convs, norms) = channels.array_windows().map(|&channels| init.conv_norm(channels, 3, 1)).unzip();
        Ok(Vgg {
            convs,
            norms,
            dense: init.linear(channels[5] * height * width, 128, false),
            dense_norm: init.norm(128),
            head: init.linear(128, self.outputs, true),
            image: self.image,
        })
    }
}

/// Five 3×3 convolutions, by default of 32, 64, 64, 128 and 128 channels, of which the first, third and fifth are
/// pooled, and a dense layer of 128. Each has batch norm and ReLU.
#[derive(Module, Debug)]
pub struct Vgg {
    convs: Vec<Conv2d>,
    norms: Vec<BatchNorm>,
    dense: Linear,
    dense_norm: BatchNorm,
    head: Linear,
    image: [usize; 3],
}

impl Network for Vgg {
    type Input = Tensor<4>;

    fn features(&self, mut images: Tensor<4>) -> Tensor<2> {
        for ((conv, norm), index) in self.convs.iter().zip(&self.norms).zip(0..) {
            let layer = Conv::new(conv).norm(norm).activation(Activation::Relu);
            let layer = if index % 2 == 0 { layer.max_pool(halving(halved(self.image, index / 2))) } else { layer };
            images = layer.forward(images);
        }
        Dense::new(&self.dense).norm(&self.dense_norm).activation(Activation::Relu).forward(flatten(images))
    }

    fn head(&self) -> &Linear {
        &self.head
    }

    fn check(&self, images: &Tensor<4>) -> Result<(), fseb_network::Error> {
        check_rows(&images.dims(), &self.image)
    }
}
