use burn::module::Module;
use burn::nn::conv::Conv2d;
use burn::nn::{BatchNorm, Linear};
use burn::tensor::{Device, Tensor};
use fseb_cpu::{Activation, Conv, MaxPool, global_average_pool};
use fseb_data::Seed;
use fseb_network::Network;

use crate::error::check_sizes;
use crate::init::Init;
use crate::{Error, Weights};

/// Which ResNet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// ResNet-18.
    R18,
    /// ResNet-34.
    R34,
    /// ResNet-50, with the stride on the 3×3 convolution of a block.
    R50,
}

impl Depth {
    /// Which ResNet these weights of timm or torchvision are for. Its head may have any size, or be absent.
    pub fn of(weights: &Weights) -> Result<Self, Error> {
        let blocks = |stage| {
            (0..).take_while(|block| weights.get(&format!("layer{stage}.{block}.conv1.weight")).is_some()).count()
        };
        let depth = match ([1, 2, 3, 4].map(blocks), weights.get("layer1.0.conv3.weight")) {
            ([2, 2, 2, 2], None) => Some(Self::R18),
            ([3, 4, 6, 3], None) => Some(Self::R34),
            ([3, 4, 6, 3], Some(_)) => Some(Self::R50),
            _ => None,
        };
        // A relative with more parts, such as an SE-ResNet, would load without them and give nonsense.
        let parts = ["conv1", "conv2", "conv3", "bn1", "bn2", "bn3", "downsample", "fc"];
        let is_known = |name: &str| {
            let inner = if name.starts_with("layer") { name.split('.').nth(2) } else { name.split('.').next() };
            inner.is_some_and(|part| parts.contains(&part))
        };
        match (depth, weights.iter().find(|(name, _)| !is_known(name))) {
            (Some(depth), None) => Ok(depth),
            (_, stranger) => {
                let such_as = stranger.map(|(name, _)| format!(": they have the tensor {name}")).unwrap_or_default();
                Err(Error::Weights(format!(
                    "these are not the weights of timm's or torchvision's ResNet-18, 34 or 50{such_as}"
                )))
            }
        }
    }
}

/// The first layer of a ResNet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stem {
    /// A 3×3 convolution that keeps the size, for images of about 32×32.
    Small,
    /// A 7×7 convolution and a max-pool, which together divide each side by four.
    ImageNet,
}

/// The settings of a [`ResNet`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct ResNetConfig {
    depth: Depth,
    stem: Stem,
    channels: usize,
    outputs: usize,
}

impl ResNetConfig {
    /// For images of any size with `channels` channels.
    pub fn new(depth: Depth, stem: Stem, channels: usize, outputs: usize) -> Self {
        Self { depth, stem, channels, outputs }
    }

    /// Draws the initial weights.
    pub fn init(&self, seed: Seed, device: &Device) -> Result<ResNet, Error> {
        check_sizes(&[self.channels], self.outputs)?;
        let mut init = Init::new(seed, device);
        let (size, stride) = if self.stem == Stem::Small { (3, 1) } else { (7, 2) };
        let (conv1, bn1) = init.conv_norm([self.channels, 64], size, stride);

        let blocks = if self.depth == Depth::R18 { [2, 2, 2, 2] } else { [3, 4, 6, 3] };
        let (bottleneck, mut channels) = (self.depth == Depth::R50, 64);
        let [layer1, layer2, layer3, layer4] = [0, 1, 2, 3].map(|stage| {
            let stride = |block| if stage > 0 && block == 0 { 2 } else { 1 };
            (0..blocks[stage])
                .map(|block| Block::new(&mut init, &mut channels, 64 << stage, stride(block), bottleneck))
                .collect()
        });
        let fc = init.linear(channels, self.outputs, true);
        Ok(ResNet { conv1, bn1, layer1, layer2, layer3, layer4, fc, stem: self.stem })
    }
}

/// A residual network (He et al., 2016), with its parts named as in torchvision and timm.
#[derive(Module, Debug)]
pub struct ResNet {
    conv1: Conv2d,
    bn1: BatchNorm,
    layer1: Vec<Block>,
    layer2: Vec<Block>,
    layer3: Vec<Block>,
    layer4: Vec<Block>,
    fc: Linear,
    #[module(skip)]
    stem: Stem,
}

impl Network for ResNet {
    type Input = Tensor<4>;

    fn features(&self, images: Tensor<4>) -> Tensor<2> {
        let mut stem = rectified(&self.conv1, &self.bn1);
        if self.stem == Stem::ImageNet {
            stem = stem.max_pool(MaxPool::new([3, 3], [2, 2], [1, 1]));
        }
        let blocks = [&self.layer1, &self.layer2, &self.layer3, &self.layer4].into_iter().flatten();
        global_average_pool(blocks.fold(stem.forward(images), |images, block| block.forward(images)))
    }

    fn head(&self) -> &Linear {
        &self.fc
    }

    fn check(&self, images: &Tensor<4>) -> Result<(), fseb_network::Error> {
        let (found, channels) = (images.dims(), self.conv1.weight.dims()[1]);
        if found[3] == channels && !found[1..].contains(&0) {
            return Ok(());
        }
        let expected = format!("the shape [N, height, width, {channels}]");
        Err(fseb_network::Error::Shape { what: "inputs", found: found.to_vec(), expected })
    }
}

fn rectified<'a>(conv: &'a Conv2d, norm: &'a BatchNorm) -> Conv<'a> {
    Conv::new(conv).norm(norm).activation(Activation::Relu)
}

/// Two 3×3 convolutions; or, as a bottleneck, a 3×3 between two 1×1.
#[derive(Module, Debug)]
struct Block {
    conv1: Conv2d,
    bn1: BatchNorm,
    conv2: Conv2d,
    bn2: BatchNorm,
    conv3: Option<Conv2d>,
    bn3: Option<BatchNorm>,
    downsample: Option<(Conv2d, BatchNorm)>,
}

impl Block {
    /// A block on `channels` channels, which it sets to those of its output.
    fn new(init: &mut Init, channels: &mut usize, width: usize, stride: usize, bottleneck: bool) -> Self {
        let (inputs, outputs) = (*channels, if bottleneck { 4 * width } else { width });
        let (first_size, first_stride, second_stride) = if bottleneck { (1, 1, stride) } else { (3, stride, 1) };
        let (conv1, bn1) = init.conv_norm([inputs, width], first_size, first_stride);
        let (conv2, bn2) = init.conv_norm([width, width], 3, second_stride);
        let (conv3, bn3) = bottleneck.then(|| init.conv_norm([width, outputs], 1, 1)).unzip();
        let downsample = (stride > 1 || inputs != outputs).then(|| init.conv_norm([inputs, outputs], 1, stride));
        *channels = outputs;
        Self { conv1, bn1, conv2, bn2, conv3, bn3, downsample }
    }

    fn forward(&self, images: Tensor<4>) -> Tensor<4> {
        let skip = match &self.downsample {
            Some((conv, norm)) => Conv::new(conv).norm(norm).forward(images.clone()),
            None => images.clone(),
        };
        let (images, second) = (rectified(&self.conv1, &self.bn1).forward(images), rectified(&self.conv2, &self.bn2));
        match self.conv3.as_ref().zip(self.bn3.as_ref()) {
            Some((conv, norm)) => rectified(conv, norm).residual(skip).forward(second.forward(images)),
            None => second.residual(skip).forward(images),
        }
    }
}
