#![doc = include_str!("../README.md")]

mod config;
mod detector;
mod fine_tuning;
mod frozen;
mod given;
mod inherited_settings;
mod input_kind;
mod photos;
mod pipeline;
mod recalibration;
mod situations;
mod summary;
mod tables;
mod training;

pub use config::Config;
pub use fseb_folds::Existing;
pub use fseb_prepare::{Event, SplitKind, TaskKind};
pub use fseb_train::Method;
pub use photos::files::LabelledPhoto;
pub use tables::around::{Estimator, EstimatorFold};
pub use training::Training;
