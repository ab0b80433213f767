//! Samplers of context points: the inputs, away from the data, on which a network should not know the answer.
//!
//! | Inputs | Sampler |
//! |---|---|
//! | Any | a [`Pool`] of another data set, a [`Mixture`], or your own [`Sampler`] |
//! | Standardised tables | [`UniformBox`], [`ShuffledColumns`], [`Noise`], [`Spikes`] |
//! | Images in `[0, 1]` | the training images, [`corrupted`] or [`scrambled`] |
//!
//! No one sampler covers a table, so mix them:
//!
//! ```
//! use fseb_context::{Mixture, Sampler, ShuffledColumns, UniformBox};
//! use fseb_data::Seed;
//! use ndarray::array;
//!
//! let table = array![[-1.0, 1.0], [0.0, 0.0], [1.0, -1.0]];
//! let sampler = Mixture::of(1.0, UniformBox::around(table.view(), 4.0)?)?.and(3.0, ShuffledColumns::new(table)?)?;
//! assert_eq!(sampler.sample(32, Seed::new(0).at(5))?.points().dim(), (32, 2));
//! # Ok::<(), fseb_context::Error>(())
//! ```

mod error;
mod mixture;
mod pool;
mod sampler;
mod table;
mod uniform_box;

pub use error::Error;
pub use mixture::Mixture;
pub use pool::{Pool, corrupted, scrambled};
pub use sampler::{Context, PointId, Sampler, Then};
pub use table::{Noise, ShuffledColumns, Spikes};
pub use uniform_box::UniformBox;
