#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! [`Mlp`], [`Cnn`], [`Vgg`], [`Speedrun`], [`Airbench`] and [`ResNet`] each have a config. [`Architecture`] picks one
//! by name, a [`NetworkSpec`] describes one in a form that can be saved, and [`Weights`] reads and writes safetensors.
//! [`VisionTransformer`] and [`SentenceEncoder`] are pretrained encoders that stay frozen, and [`UpperBlocks`] is the part of
//! one that is fine-tuned.

mod airbench;
mod cnn;
mod embedding;
mod error;
mod filters;
mod image_model;
mod init;
mod mlp;
mod resnet;
mod shape;
mod spec;
mod speedrun;
mod transformer;
mod vgg;
mod weights;

pub use airbench::{Airbench, AirbenchConfig};
pub use cnn::{Cnn, CnnConfig};
pub use embedding::EmbeddingConfig;
pub use error::Error;
pub use fseb_cpu::{Activation, EmbeddedColumn, Pooling};
pub use image_model::{Architecture, ImageModel, ImageModelConfig};
pub use mlp::{Mlp, MlpConfig};
pub use resnet::{Depth, ResNet, ResNetConfig, Stem};
pub use spec::NetworkSpec;
pub use speedrun::{Speedrun, SpeedrunConfig};
pub use transformer::{
    SentenceEncoder, SentenceEncoderConfig, TransformerConfig, UpperBlocks, VisionTransformer, VisionTransformerConfig,
};
pub use vgg::{Vgg, VggConfig};
pub use weights::Weights;
