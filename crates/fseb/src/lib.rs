#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! [`Training`] returns a [`Model`]. [`Training::frame`] and [`Model::predict_frame`] work on a table in memory,
//! [`Training::arrays`] and [`Model::predict_array`] on ndarray arrays, and [`Training::photos`] and
//! [`Model::predict_photos`] on photos.
//!
//! A [`Decision`] gives a model costs or a bound on its errors. [`Policy::with_explanations`] says what each prediction
//! rests on, [`Model::audit`] finds wrong labels, and [`Model::monitor_frame`] finds drift.

#[cfg(feature = "train")]
pub mod backend_check;
mod calibration;
mod decision;
mod ensemble;
mod error;
mod explanation;
mod format;
mod inputs;
mod model;
mod monitor;
mod neighbours;
mod prediction;
mod record;
pub mod rows;
mod running_mean;
mod score_file;
mod score_tally;
mod scores;
mod target_bins;
mod task;
#[cfg(feature = "train")]
mod train;
mod words;

pub use decision::settings::{Cost, Decision};
pub use error::Error;
pub use explanation::{Cause, Explanation, NearPhoto};
pub use format::bytes::ModelBytes;
pub use format::manifest::Summary;
pub use fseb_data::table::{BadCells, DateOrder, Decimal, Format, Frame, Series, Setting, Wording};
pub use fseb_metrics::{Promise, QuantileFunction};
#[cfg(feature = "train")]
pub use fseb_train::{Backend, Method};
pub use model::Model;
pub use model::audit::Suspect;
pub use model::photo_table::ListedPhotos;
pub use model::photos::PhotoPrediction;
pub use model::records::{InputColumn, JsonReader, Remark, RemarkKind};
pub use model::table_file::{Chunk, OpenTable};
pub use monitor::findings::{Monitored, PredictionShare};
pub use prediction::{Answer, Policy, Prediction, Reason};
pub use record::Example;
pub use score_file::score_file;
pub use scores::{Evaluated, Scores};
#[cfg(feature = "train")]
pub use train::{
    adopt::ImageNetworks,
    config::{Config, TaskKind},
    destination::Existing,
    log::Event,
    photos::files::LabelledPhoto,
    photos::pretrained::Pretrained,
    tables::from_arrays::Targets,
    training::Training,
};
#[cfg(feature = "train")]
pub use {fseb_context as context, fseb_train as trainer};
pub use {fseb_data as data, fseb_metrics as metrics, fseb_models as models, fseb_objectives as objectives};
