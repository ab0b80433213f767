#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! | Inputs | Sampler |
//! |---|---|
//! | Any | a [`Pool`] of another data set, a [`Mixture`], or your own [`Sampler`] |
//! | Standardised tables | [`UniformBox`], [`ShuffledColumns`], [`Noise`], [`Spikes`] |
//! | Images in `[0, 1]` | the training images, [`corrupted`], [`scrambled`] or [`shuffled`] |

mod error;
mod mixture;
mod pool;
mod sampler;
mod table;
mod uniform_box;

pub use error::Error;
pub use mixture::Mixture;
pub use pool::{Pool, corrupted, scrambled, shuffled};
pub use sampler::{Context, PointId, Sampler, Then};
pub use table::{Noise, ShuffledColumns, Spikes};
pub use uniform_box::UniformBox;
