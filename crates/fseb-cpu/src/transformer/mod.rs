//! The layers of a transformer encoder: two that can be trained, and whole blocks that stay frozen.

mod frozen;
mod layers;
mod stock;

pub use self::frozen::TransformerBlocks;
pub use self::layers::layer_norm;
