#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! [`Training`] returns a [`Model`]. [`Training::arrays`] and [`Model::predict_array`] work on ndarray arrays, and
//! [`Training::photos`] and [`Model::predict_photos`] on photos.

mod calibration;
mod error;
mod model;
mod photos;
mod prediction;
mod score_file;
mod scores;
mod tables;
mod task;
#[cfg(feature = "train")]
mod train;

pub use error::Error;
pub use fseb_data::table::{DateOrder, Decimal, Format};
pub use fseb_metrics::Promise;
#[cfg(feature = "train")]
pub use fseb_train::{Backend, Method};
pub use model::{Model, Summary};
#[cfg(feature = "train")]
pub use photos::ImageNetworks;
pub use photos::PhotoPrediction;
pub use prediction::{Answer, Policy, Prediction, Reason};
pub use score_file::score_file;
pub use scores::{Evaluated, Scores};
pub use tables::{Chunk, OpenTable};
#[cfg(feature = "train")]
pub use train::{Config, Event, Existing, Pretrained, Targets, TaskKind, Training};
#[cfg(feature = "train")]
pub use {fseb_context as context, fseb_train as trainer};
pub use {fseb_data as data, fseb_metrics as metrics, fseb_models as models, fseb_objectives as objectives};

type Result<T, E = Error> = std::result::Result<T, E>;
