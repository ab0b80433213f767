//! From data to a [`Model`](crate::Model).
//!
//! [`training`] is the public entry. Every kind of input then goes through the one [`pipeline`], to which [`tables`] and
//! [`photos`] supply what is their own through the traits of [`input_kind`].

pub(crate) mod adopt;
mod baseline;
mod calibration_fit;
mod checkpoint_folder;
mod checkpoints;
pub(crate) mod config;
pub(crate) mod destination;
mod detector;
mod folds;
mod frozen;
mod hub;
mod input_kind;
mod labels;
pub(crate) mod log;
pub(crate) mod photos;
mod pipeline;
mod recipe;
mod report;
mod resume;
mod row_groups;
mod splits;
mod summary;
pub(crate) mod tables;
mod text;
pub(crate) mod training;
