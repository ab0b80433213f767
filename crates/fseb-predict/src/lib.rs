#![doc = include_str!("../README.md")]

mod class_means;
mod ensemble;
mod format;
mod input;
mod model;
mod neighbours;
mod outcome;
mod photo;
mod predictions;
mod predictor;
mod request;
pub mod rows;
mod score_file;
mod scoring;
mod table;
mod text;

pub use class_means::ClassMeans;
pub use ensemble::{Ensemble, EnsembleSpec, FromSpec, HostInput, Purpose, outputs};
pub use format::bytes::{ModelBytes, SavedModel};
pub use format::encoder::{ENCODER_PREFIX, EncoderSpec};
pub use format::folder::{Location, check_free, finish_replacing, locate, write_to_disk};
pub use format::manifest::{Inputs, Manifest};
pub use input::{Input, OpenData};
pub use model::labelled::Labelled;
pub use model::loaded::Model;
pub use model::short_forms::{Chunk, OpenTable};
pub use neighbours::Neighbours;
pub use outcome::{Outcome, Remark, RemarkKind, Unreadable};
pub use photo::networks::{image_features, photo_novelty};
pub use predictions::Predictions;
pub use request::Request;
pub use score_file::score_file;
pub use scoring::{Breakdown, Evaluated};
pub use table::column_changes::{Change, ColumnChanges};
pub use table::description::ColumnDescription;
pub use text::encoder::{TextEncoder, TextEncoderSpec, TextReader};
