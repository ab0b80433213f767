//! Networks for FS-EB: an [`Mlp`], three small convolutional networks, [`Cnn`], [`Vgg`] and [`Airbench`],
//! and [`ResNet`]s.
//!
//! Images are `[N, H, W, C]`, of any size. Initial weights follow PyTorch's defaults and are drawn on the host, so
//! a seed gives the same network on every backend. The layers are those of `fseb-cpu`: tuned kernels on the `cpu`
//! backend and stock Burn operations elsewhere, over the same parameters. This crate turns on no backend.
//!
//! ```no_run
//! use burn::tensor::{Device, Tensor};
//! use fseb_data::Seed;
//! use fseb_models::VggConfig;
//! use fseb_objectives::Network;
//!
//! let device = Device::default();
//! let model = VggConfig::new([28, 28, 1], 10).init(Seed::new(0), &device)?;
//! assert_eq!(model.outputs(Tensor::zeros([8, 28, 28, 1], &device)).dims(), [8, 10]);
//! # Ok::<(), fseb_models::Error>(())
//! ```

mod airbench;
mod cnn;
mod error;
mod image_model;
mod init;
mod mlp;
mod resnet;
mod shape;
mod vgg;
mod weights;

pub use airbench::{Airbench, AirbenchConfig};
pub use cnn::{Cnn, CnnConfig};
pub use error::Error;
pub use fseb_cpu::Activation;
pub use image_model::{Architecture, ImageModel};
pub use mlp::{Mlp, MlpConfig};
pub use resnet::{Depth, ResNet, ResNetConfig, Stem};
pub use vgg::{Vgg, VggConfig};
pub use weights::Weights;
