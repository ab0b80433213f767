#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! [`Training`] returns a [`Model`], and [`Model::predict`] takes any [`Input`] with a [`Request`]. [`Model::evaluate`]
//! and [`Model::monitor`] take the same two. [`Model::predict_frame`] and its like are short forms.
//!
//! A [`Decision`] gives a model costs or a bound on its errors, and [`Model::audit`] finds wrong labels.
//!
//! [`Training::calibrate`] makes a model from the predictions of any other. [`Training::starting_from`] updates one,
//! [`Training::recalibrate`] fits its calibration again, and [`Model::compare`] says what changed.

pub use fseb_decide::{
    Answer, BaseRate, Cause, ChangedAnswer, Compared, Cost, Decision, Difference, Example, Explanation, Monitored,
    NearPhoto, Policy, Prediction, PredictionShare, Reason, Scores, Summary, Suspect, SuspectTags, TagSet, Truth,
};
pub use fseb_error::Error;
pub use fseb_message::{Message, Setting, Wording};
pub use fseb_metrics::{Promise, QuantileFunction};
pub use fseb_network::{Backend, BackendError, DeviceKind, FoundDevice};
#[cfg(feature = "train")]
pub use fseb_pipeline::{
    Config, Estimator, EstimatorFold, Event, Existing, LabelledPhoto, Method, SplitKind, TaskKind, Training,
};
pub use fseb_predict::{
    Breakdown, Chunk, ColumnDescription, Evaluated, Export, Input, Labelled, Model, ModelBytes, OpenData, OpenTable,
    Outcome, Predictions, Remark, RemarkKind, Request, SavedModel, Unreadable, rows, score_file,
};
#[cfg(feature = "report")]
pub use fseb_report::{comparison_page, monitoring_page};
pub use fseb_table::{BadCells, DateOrder, Decimal, Format, Frame, Kind, Series, TablesInFolder, split_tags};
