#![doc = include_str!("../README.md")]

mod embedding;
mod engine;
#[cfg(feature = "kernels")]
mod flex;
#[cfg(feature = "kernels")]
mod kernels;
mod layer;
mod noise;
mod stock;
mod transformer;
mod update;

pub use embedding::{Embed, EmbeddedColumn};
pub use engine::{Engine, UnavailableEngine};
#[cfg(feature = "kernels")]
pub use kernels::{buffer::release_memory, peak::multiply_adds};
pub use layer::{Activation, Conv, Dense, MaxPool, flatten, global_average_pool};
pub use noise::scaled_noise;
pub use transformer::{BlockShape, BlockWeights, NormPlacement, Pooling, TransformerBlocks, WeightAndBias};
pub use update::{AdamWStep, SgdStep};
