use std::fmt;
use std::str::FromStr;

use burn::module::Module;
use burn::nn::Linear;
use burn::tensor::{Device, Tensor};
use fseb_cpu::{Dense, flatten};
use fseb_data::Seed;
use fseb_network::Network;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    Airbench, AirbenchConfig, Cnn, CnnConfig, Depth, Error, Mlp, MlpConfig, ResNet, ResNetConfig, Speedrun,
    SpeedrunConfig, Stem, Vgg, VggConfig,
};

/// A network of the zoo, by name: `mlp`, `cnn`, `vgg`, `vgg-wide`, `speedrun`, `speedrun-narrow`, `airbench`,
/// `resnet18`, `resnet34` or `resnet50`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// An [`Mlp`] on the flattened image.
    Mlp,
    /// A [`Cnn`].
    Cnn,
    /// A [`Vgg`].
    Vgg,
    /// A [`Vgg`] with twice the channels.
    WideVgg,
    /// An [`Airbench`].
    Airbench,
    /// A [`ResNet`], with the small stem if no side is over 64 pixels and otherwise the ImageNet stem.
    ResNet(Depth),
    /// A [`Speedrun`].
    Speedrun,
    /// A [`Speedrun`] with half the channels.
    NarrowSpeedrun,
}

impl Architecture {
    /// Every architecture.
    pub const ALL: &[Self] = &[
        Self::Mlp,
        Self::Cnn,
        Self::Vgg,
        Self::WideVgg,
        Self::Airbench,
        Self::ResNet(Depth::R18),
        Self::ResNet(Depth::R34),
        Self::ResNet(Depth::R50),
        Self::Speedrun,
        Self::NarrowSpeedrun,
    ];

    pub(crate) fn names() -> String {
        Self::ALL.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Mlp => "mlp",
            Self::Cnn => "cnn",
            Self::Vgg => "vgg",
            Self::WideVgg => "vgg-wide",
            Self::Airbench => "airbench",
            Self::Speedrun => "speedrun",
            Self::NarrowSpeedrun => "speedrun-narrow",
            Self::ResNet(Depth::R18) => "resnet18",
            Self::ResNet(Depth::R34) => "resnet34",
            Self::ResNet(Depth::R50) => "resnet50",
        })
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL
            .iter()
            .copied()
            .find(|known| known.to_string() == name)
            .ok_or_else(|| Error::UnknownArchitecture(name.into()))
    }
}

impl Serialize for Architecture {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Architecture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

fn usual_stem([height, width, _]: [usize; 3]) -> Stem {
    if height.max(width) <= 64 { Stem::Small } else { Stem::ImageNet }
}

/// The settings of an [`ImageModel`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct ImageModelConfig {
    architecture: Architecture,
    pub(crate) image: [usize; 3],
    pub(crate) outputs: usize,
    /// Only a ResNet has a stem.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stem: Option<Stem>,
}

impl ImageModelConfig {
    /// Describes a network for images of `[height, width, channels]`.
    pub fn new(architecture: Architecture, image: [usize; 3], outputs: usize) -> Self {
        let stem = matches!(architecture, Architecture::ResNet(_)).then(|| usual_stem(image));
        Self { architecture, image, outputs, stem }
    }

    /// Gives a ResNet this stem, whatever the size of its images. Other networks stay as they are.
    pub fn with_stem(self, stem: Stem) -> Self {
        Self { stem: self.stem.and(Some(stem)), ..self }
    }

    /// The same network with another number of outputs.
    pub fn with_outputs(self, outputs: usize) -> Self {
        Self { outputs, ..self }
    }

    /// Which network of the zoo it is.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// Draws the initial weights.
    pub fn init(&self, seed: Seed, device: &Device) -> Result<ImageModel, Error> {
        let Self { architecture, image, outputs, stem } = *self;
        let [height, width, channels] = image;
        Ok(match architecture {
            Architecture::Mlp => {
                ImageModel::Mlp(MlpConfig::new(height * width * channels, outputs).init(seed, device)?)
            }
            Architecture::Cnn => ImageModel::Cnn(CnnConfig::new(image, outputs).init(seed, device)?),
            Architecture::Vgg => ImageModel::Vgg(VggConfig::new(image, outputs).init(seed, device)?),
            Architecture::WideVgg => ImageModel::Vgg(VggConfig::new(image, outputs).with_width(64).init(seed, device)?),
            Architecture::Airbench => ImageModel::Airbench(AirbenchConfig::new(image, outputs).init(seed, device)?),
            Architecture::Speedrun => ImageModel::Speedrun(SpeedrunConfig::new(image, outputs).init(seed, device)?),
            Architecture::NarrowSpeedrun => ImageModel::Speedrun(
                SpeedrunConfig::new(image, outputs).with_widths([32, 128, 128]).init(seed, device)?,
            ),
            Architecture::ResNet(depth) => {
                let stem = stem.unwrap_or(usual_stem(image));
                ImageModel::ResNet(ResNetConfig::new(depth, stem, channels, outputs).init(seed, device)?)
            }
        })
    }
}

/// Any network of the zoo, on images. [`ImageModelConfig::init`] makes one.
#[derive(Module, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a run holds one or two")]
pub enum ImageModel {
    /// An MLP on the flattened image.
    Mlp(Mlp),
    /// A CNN.
    Cnn(Cnn),
    /// A VGG.
    Vgg(Vgg),
    /// A simpler relative of the network of the CIFAR-10 speedrun.
    Airbench(Airbench),
    /// A ResNet.
    ResNet(ResNet),
    /// The network of the CIFAR-10 speedrun.
    Speedrun(Speedrun),
}

impl Network for ImageModel {
    type Input = Tensor<4>;

    fn features(&self, images: Tensor<4>) -> Tensor<2> {
        match self {
            Self::Mlp(model) => model.features(flatten(images)),
            Self::Cnn(model) => model.features(images),
            Self::Vgg(model) => model.features(images),
            Self::Airbench(model) => model.features(images),
            Self::ResNet(model) => model.features(images),
            Self::Speedrun(model) => model.features(images),
        }
    }

    fn head(&self) -> &Linear {
        match self {
            Self::Mlp(model) => model.head(),
            Self::Cnn(model) => model.head(),
            Self::Vgg(model) => model.head(),
            Self::Airbench(model) => model.head(),
            Self::ResNet(model) => model.head(),
            Self::Speedrun(model) => model.head(),
        }
    }

    fn apply_head(&self, features: Tensor<2>) -> Tensor<2> {
        Dense::new(self.head()).forward(features)
    }

    fn check(&self, images: &Tensor<4>) -> Result<(), fseb_network::Error> {
        match self {
            Self::Mlp(model) => model.check(&images.clone().flatten(1, 3)),
            Self::Cnn(model) => model.check(images),
            Self::Vgg(model) => model.check(images),
            Self::Airbench(model) => model.check(images),
            Self::ResNet(model) => model.check(images),
            Self::Speedrun(model) => model.check(images),
        }
    }
}
