//! What a kind of input, such as a table or photos, supplies to a trained model.

use std::path::Path;

use fseb_decide::{Decider, Policy, Uncalibrated};
use fseb_error::{Error, Result};
use fseb_message::{Message, message};
use fseb_models::Weights;
use fseb_table::{Column, Format, StoredType, Values};

use crate::input::{Input, OpenData};
use crate::outcome::Outcome;
use crate::request::Request;

/// The part of a model that reads one kind of input, and runs the networks on it.
pub(crate) trait Predictor: Send + Sync {
    /// Opens a file or folder of such inputs.
    fn open(&self, path: &Path, format: &Format) -> Result<OpenData>;

    /// Checks the input, and prepares to predict it a batch at a time.
    fn predict<'a>(&'a self, input: Input<'a>, job: Job) -> Result<Batches<'a>>;

    /// Adds the weights of the ensembles to those of a whole model.
    fn add_weights_to(&self, weights: &mut Weights) -> Result<()>;
}

/// A request, once it has been checked and joined with the model's defaults.
pub(crate) struct Job {
    pub decider: Decider,
    pub policy: Policy,
    pub request: Request,
    /// Whether the true answers are to be read too.
    pub reads_labels: bool,
}

/// The predictions for an input, which are made as they are asked for.
pub(crate) struct Batches<'a> {
    /// This says in words what of the input is not read, and what had to be assumed.
    pub notes: Vec<String>,
    /// The type in which each kept column can be written again.
    pub kept_types: Vec<StoredType>,
    pub batches: Box<dyn Iterator<Item = Result<Batch>> + 'a>,
}

/// Some consecutive inputs, and what became of them.
#[derive(Default)]
pub(crate) struct Batch {
    pub outcomes: Vec<Outcome>,
    /// The columns that the model read. Photos have none.
    pub columns: Vec<Column>,
    /// The columns that the request keeps, as text.
    pub kept: Vec<Column>,
    /// The true answers, if the job reads them.
    pub labels: Option<Values>,
    /// What the networks made of each input that has a prediction.
    pub outputs: Option<Uncalibrated>,
    /// The hash of each of those inputs, if the job reads labels.
    pub hashes: Vec<u64>,
}

/// The error for a setting that has a meaning only if the input is the file of a table.
pub(crate) fn only_for_tables(setting: &str) -> Error {
    Error::Setting(message![Message::setting(setting), " is only for tables"])
}

/// The error for an input that is to be scored, and is of a form that has no labels.
pub(crate) fn no_labels() -> Error {
    Error::Unfit("these inputs have no labels to be scored against".into())
}
