use burn::module::Module;
use burn::nn::conv::Conv2d;
use burn::nn::{BatchNorm, Linear};
use burn::tensor::{Device, Tensor};
use fseb_cpu::{Activation, Conv, MaxPool, flatten};
use fseb_data::Seed;
use fseb_network::Network;

use crate::Error;
use crate::error::check_sizes;
use crate::filters::{cosine_filters, passing_through};
use crate::init::Init;
use crate::shape::{check_rows, halved, halving};

/// The settings of an [`Airbench`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct AirbenchConfig {
    image: [usize; 3],
    outputs: usize,
}

impl AirbenchConfig {
    /// For images of `[height, width, channels]`. It is made for about 32×32.
    pub fn new(image: [usize; 3], outputs: usize) -> Self {
        Self { image, outputs }
    }

    /// Draws the initial weights.
    pub fn init(&self, seed: Seed, device: &Device) -> Result<Airbench, Error> {
        check_sizes(&self.image, self.outputs)?;
        let (mut init, whiten) = (Init::new(seed, device), cosine_filters(self.image, device));
        let channels = [whiten.weight.dims()[0], 64, 64, 256, 256, 256, 256];
        let layer = |&channels| {
            let (conv, norm) = init.conv_norm(channels, 3, 1);
            (passing_through(conv), norm)
        };
        let (convs, norms) = channels.array_windows().map(layer).unzip();
        let (whiten_norm, head) = (init.norm(channels[0]), init.linear(channels[6], self.outputs, true));
        Ok(Airbench { whiten, whiten_norm, convs, norms, head, image: self.image })
    }
}

/// A network that learns CIFAR-10 in few epochs, after the speedrun of Jordan (2024): a frozen 2×2 convolution, three
/// blocks of two 3×3 convolutions at 64, 256 and 256 channels, and the largest value of each channel.
///
/// The frozen filters are cosines and a batch norm scales them, where the speedrun fits them to the data. The
/// activation is ReLU and not GELU, which lets it be fused with the pooling.
///
/// That batch norm also scales up faint detail of colour, so the network is frail under noise. Prefer
/// [`Speedrun`](crate::Speedrun) for new models.
#[derive(Module, Debug)]
pub struct Airbench {
    whiten: Conv2d,
    whiten_norm: BatchNorm,
    convs: Vec<Conv2d>,
    norms: Vec<BatchNorm>,
    head: Linear,
    image: [usize; 3],
}

impl Network for Airbench {
    type Input = Tensor<4>;

    fn features(&self, images: Tensor<4>) -> Tensor<2> {
        let mut images = Conv::new(&self.whiten).norm(&self.whiten_norm).activation(Activation::Relu).forward(images);
        let [_, height, width, channels] = images.dims();
        let sides = |times| halved([height, width, channels], times);
        for ((conv, norm), index) in self.convs.iter().zip(&self.norms).zip(0..) {
            let layer = Conv::new(conv).norm(norm).activation(Activation::Relu);
            images = match index {
                0 | 2 | 4 => layer.max_pool(halving(sides(index / 2))),
                5 => layer.max_pool(MaxPool::new(sides(3), sides(3), [0, 0])),
                _ => layer,
            }
            .forward(images);
        }
        flatten(images)
    }

    fn head(&self) -> &Linear {
        &self.head
    }

    fn check(&self, images: &Tensor<4>) -> Result<(), fseb_network::Error> {
        check_rows(&images.dims(), &self.image)
    }
}
