//! Channels-last layers for Burn, with tuned kernels for the CPU.
//!
//! Your module keeps its parameters in Burn's own `Conv2d`, `BatchNorm` and `Linear`, so optimisers, saved files
//! and other backends see nothing new. Its forward pass hands them to [`Conv`] and [`Dense`], which fuse a whole
//! layer into one operation. Images are `[N, H, W, C]`.
//!
//! ```
//! use burn::nn::{BatchNorm, Linear, conv::Conv2d};
//! use burn::prelude::*;
//! use fseb_cpu::{Activation, Conv, Dense, MaxPool, flatten};
//!
//! #[derive(Module, Debug)]
//! struct Net {
//!     conv: Conv2d,
//!     norm: BatchNorm,
//!     head: Linear,
//! }
//!
//! impl Net {
//!     fn forward(&self, images: Tensor<4>) -> Tensor<2> {
//!         let layer = Conv::new(&self.conv).norm(&self.norm).activation(Activation::Relu).max_pool(MaxPool::HALVE);
//!         Dense::new(&self.head).forward(flatten(layer.forward(images)))
//!     }
//! }
//! ```
//!
//! With the `kernels` feature, `f32` tensors on Burn's Flex backend run the tuned kernels. All else runs stock
//! Burn operations with the same meaning: other backends and precisions, grouped or dilated convolutions, and
//! gradient checkpointing. The kernels use rayon's current pool, and their results do not depend on its size.

mod engine;
#[cfg(feature = "kernels")]
mod flex;
#[cfg(feature = "kernels")]
mod kernels;
mod layer;
mod noise;
mod stock;
mod update;

pub use engine::{Engine, UnavailableEngine};
#[cfg(feature = "kernels")]
pub use kernels::{buffer::release_memory, peak::multiply_adds};
pub use layer::{Activation, Conv, Dense, MaxPool, flatten, global_average_pool};
pub use noise::scaled_noise;
pub use update::{AdamWStep, SgdStep};
