#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! A [`Dataset`] holds tables as `[rows, columns]` and images as `[N, H, W, C]`. Anything that implements [`Rows`] can
//! stand in for either, such as an array of integer tokens.

mod alternating_flips;
mod augment;
mod augmix;
mod corrupt;
mod dataset;
mod distort;
mod error;
mod folds;
mod paper_distort;
pub mod pixels;
mod ramp;
mod resample;
mod rows;
mod scramble;
mod seed;
mod shuffle_pixels;
mod split;
mod standardise;
mod transform;
mod unit_rows;

pub use alternating_flips::AlternatingFlips;
pub use augment::Augment;
pub use augmix::AugMix;
pub use corrupt::Corrupt;
pub use dataset::Transformed;
pub use dataset::{Batch, Dataset, Source};
pub use distort::Distort;
pub use error::Error;
pub use folds::folds;
#[cfg(feature = "photo")]
pub use fseb_photo as photo;
#[cfg(feature = "table")]
pub use fseb_table as table;
pub use paper_distort::PaperDistort;
pub use ramp::Ramp;
pub use resample::{Resample, to_grey};
pub use rows::{Rows, check_finite};
pub use scramble::Scramble;
pub use seed::{Seed, Stream};
pub use shuffle_pixels::ShufflePixels;
pub use standardise::Standardiser;
pub use transform::Transform;
pub use unit_rows::unit_rows;

/// A batch of images, `[N, H, W, C]`.
pub type Images = ndarray::Array4<f32>;
