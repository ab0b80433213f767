//! Data on the host: data sets, splits, transforms and the random streams that drive them.
//!
//! Tables are `[rows, columns]` and images are `[N, H, W, C]`. Anything that implements [`Rows`] can stand in
//! for either, such as an array of integer tokens. The features `table` and `photo` add readers of users' files.
//!
//! ```
//! use fseb_data::{Dataset, Seed, Standardiser};
//! use ndarray::Array2;
//!
//! let inputs = Array2::from_shape_fn((20, 3), |(row, column)| (row * column) as f32);
//! let data = Dataset::new(inputs, (0..20).map(|row| row % 2).collect::<Vec<usize>>())?;
//! let (train, test) = data.split_stratified(0.2, Seed::new(0))?;
//! let standardiser = Standardiser::fit(train.inputs().view())?;
//! let test_inputs = standardiser.standardise(test.inputs().to_owned())?;
//! assert_eq!(test_inputs.dim(), (4, 3));
//! # Ok::<(), fseb_data::Error>(())
//! ```

mod augment;
mod corrupt;
mod dataset;
mod distort;
mod error;
mod folds;
#[cfg(feature = "photo")]
pub mod photo;
mod resample;
mod rows;
mod scramble;
mod seed;
mod split;
mod standardise;
#[cfg(feature = "table")]
pub mod table;
mod transform;

pub use augment::Augment;
pub use corrupt::Corrupt;
pub use dataset::{Batch, Dataset, Source};
pub use distort::Distort;
pub use error::Error;
pub use folds::folds;
pub use resample::{Resample, to_grey};
pub use rows::{Rows, check_finite};
pub use scramble::Scramble;
pub use seed::{Seed, Stream};
pub use standardise::Standardiser;
pub use transform::{Transform, Transformed};

/// A batch of images, `[N, H, W, C]`.
pub type Images = ndarray::Array4<f32>;
