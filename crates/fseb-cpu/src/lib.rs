#![doc = include_str!("../README.md")]

mod definitions;
mod embedding;
mod engine;
#[cfg(feature = "kernels")]
mod flex;
#[cfg(feature = "kernels")]
mod kernels;
mod known_gradient;
mod layer;
mod noise;
mod stock;
mod transformer;
mod update;

pub use definitions::embedding::{Embed, EmbeddedColumn};
pub use definitions::engine::Engine;
pub use definitions::layer::{Activation, MaxPool};
pub use definitions::summand::Summand;
pub use definitions::transformer::{
    BlockShape, BlockWeights, LinearWeights, Matrix, NormPlacement, NormWeights, Pooling, RelativeBias, SelfAttention,
};
pub use definitions::update::{AdamWStep, SgdStep};
pub use engine::UnavailableEngine;
#[cfg(feature = "kernels")]
pub use kernels::{buffer::release_memory, peak::multiply_adds};
pub use known_gradient::{cross_entropy, sum_of, with_gradient};
pub use layer::{Conv, Dense, flatten, global_average_pool};
pub use noise::scaled_noise;
pub use transformer::{TransformerBlocks, layer_norm};
