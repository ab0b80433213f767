use burn::module::{Module, Param};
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
use crate::shape::check_rows;

/// What is added to the variance of each component of a patch before it is whitened, where a pixel has variance 1.
/// Components fainter than this stay small, and so does noise in them.
const VARIANCE_FLOOR: f64 = 0.5;

/// The features are all positive, so a step that moves each weight of the head a little moves the logits a lot.
/// This factor lets the head share one learning rate with the convolutions.
const FEATURE_GAIN: f32 = 0.125;

/// The settings of a [`Speedrun`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct SpeedrunConfig {
    image: [usize; 3],
    outputs: usize,
    widths: [usize; 3],
}

impl SpeedrunConfig {
    /// For standardised images of `[height, width, channels]`. The network is made for about 32×32.
    pub fn new(image: [usize; 3], outputs: usize) -> Self {
        Self { image, outputs, widths: [64, 256, 256] }
    }

    /// Sets the channels of the three blocks. The default is 64, 256 and 256.
    pub fn with_widths(self, widths: [usize; 3]) -> Self {
        Self { widths, ..self }
    }

    /// Draws the initial weights.
    pub fn init(&self, seed: Seed, device: &Device) -> Result<Speedrun, Error> {
        check_sizes(&[self.image, self.widths].concat(), self.outputs)?;
        let mut init = Init::new(seed, device);

        let whiten = of_unit_length(cosine_filters(self.image, device));
        let mut channels = whiten.weight.dims()[0];
        let mut whiten_norm = with_frozen_scale(init.norm(channels));
        whiten_norm.epsilon = VARIANCE_FLOOR;
        // With nothing to learn in the first layer, no gradient has to be carried back to its large output.
        whiten_norm.beta = whiten_norm.beta.set_require_grad(false);

        let mut convs = Vec::new();
        let mut norms = Vec::new();
        for width in self.widths.into_iter().flat_map(|width| [width; 2]) {
            let (conv, norm) = init.conv_norm([channels, width], 3, 1);
            convs.push(passing_through(conv));
            norms.push(with_frozen_scale(norm));
            channels = width;
        }
        let head = init.linear(channels, self.outputs, true);
        Ok(Speedrun { whiten, whiten_norm, convs, norms, head, image: self.image })
    }
}

/// Scales each of these frozen filters to length 1, so that white noise has one variance in all of them.
fn of_unit_length(conv: Conv2d) -> Conv2d {
    let weight = conv.weight.val();
    let lengths = weight.clone().square().sum_dim(1).sum_dim(2).sum_dim(3).sqrt();
    Conv2d { weight: Param::from_tensor((weight / lengths).detach()).set_require_grad(false), ..conv }
}

/// A scale that is not learned cannot be driven to zero by a penalty on the weights, which would waste its channel.
fn with_frozen_scale(norm: BatchNorm) -> BatchNorm {
    BatchNorm { gamma: norm.gamma.set_require_grad(false), ..norm }
}

/// A network that learns small images in few epochs, after the CIFAR-10 speedrun of Jordan (2024).
///
/// A frozen 2×2 convolution and a batch norm whiten the patches of an image, down to a floor that keeps them from
/// amplifying noise. Three blocks of two 3×3 convolutions follow, each with batch norm and GELU. The first convolution
/// of a block is pooled. The features are the largest value of each channel.
#[derive(Module, Debug)]
pub struct Speedrun {
    whiten: Conv2d,
    whiten_norm: BatchNorm,
    convs: Vec<Conv2d>,
    norms: Vec<BatchNorm>,
    head: Linear,
    image: [usize; 3],
}

impl Network for Speedrun {
    type Input = Tensor<4>;

    fn features(&self, images: Tensor<4>) -> Tensor<2> {
        let mut images = Conv::new(&self.whiten).norm(&self.whiten_norm).activation(Activation::Gelu).forward(images);
        for (index, (conv, norm)) in self.convs.iter().zip(&self.norms).enumerate() {
            let [_, height, width, _] = images.dims();
            let mut layer = Conv::new(conv).norm(norm).activation(Activation::Gelu);
            if index % 2 == 0 {
                // An odd side is padded, so that no pixel is dropped.
                layer = layer.max_pool(MaxPool::new([2, 2], [2, 2], [height % 2, width % 2]));
            } else if index + 1 == self.convs.len() {
                layer = layer.max_pool(MaxPool::new([height, width], [height, width], [0, 0]));
            }
            images = layer.forward(images);
        }
        flatten(images) * FEATURE_GAIN
    }

    fn head(&self) -> &Linear {
        &self.head
    }

    fn check(&self, images: &Tensor<4>) -> Result<(), fseb_network::Error> {
        check_rows(&images.dims(), &self.image)
    }
}
