#![doc = include_str!("../README.md")]

mod checkpoints;
mod config;
mod destination;
mod detector;
mod folds;
mod frozen;
mod given;
mod input_kind;
mod photos;
mod pipeline;
mod predecessor;
mod recalibration;
mod recipe;
mod situations;
mod summary;
mod tables;
mod training;

pub use config::Config;
pub use destination::Existing;
pub use fseb_prepare::{Event, SplitKind, TaskKind};
pub use fseb_train::Method;
pub use photos::files::LabelledPhoto;
pub use tables::around::{Estimator, EstimatorFold};
pub use training::Training;
