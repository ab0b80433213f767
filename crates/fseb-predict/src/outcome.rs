//! What became of one input.

use std::fmt;
use std::path::PathBuf;

use fseb_decide::Prediction;
use fseb_error::Result;
use serde::Serialize;

/// What became of one row or photo.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Its place among the inputs, from 1.
    pub row: u64,
    /// The file of a photo, if it came from one.
    pub path: Option<PathBuf>,
    /// Its prediction, unless it could not be read at all.
    pub prediction: Result<Prediction, Unreadable>,
    /// What is odd about its values, in the order of the columns, if the request asked for that.
    pub remarks: Vec<Remark>,
    /// The text of its cell in each column that the request keeps.
    pub kept: Vec<Option<String>>,
}

impl Outcome {
    /// An outcome with nothing but its prediction.
    pub fn new(prediction: Result<Prediction, Unreadable>) -> Self {
        Self { row: 0, path: None, prediction, remarks: Vec::new(), kept: Vec::new() }
    }

    /// The prediction. If there is none, a warning says that the input is left out.
    pub(crate) fn prediction_or_warning(&self, warnings: &mut Vec<String>) -> Option<&Prediction> {
        let name = || self.path.as_ref().map_or("an input".into(), |path| path.display().to_string());
        self.prediction.as_ref().inspect_err(|cause| warnings.push(format!("left out {}: {cause}", name()))).ok()
    }
}

/// Why an input has no prediction.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Unreadable {
    /// A photo could not be decoded.
    Photo(fseb_photo::Unreadable),
    /// A row of JSON is not an object.
    NotAnObject,
    /// The model refused a row, for this cause.
    Refused(String),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Photo(cause) => cause.fmt(f),
            Self::NotAnObject => f.write_str("a row must be an object of columns and their values"),
            Self::Refused(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Unreadable {}

/// What the sender of a row should know of one of its values, whether or not the model abstains because of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remark {
    /// The column.
    pub column: String,
    /// What is odd about its value.
    pub kind: RemarkKind,
}

/// What is odd about a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RemarkKind {
    /// It is absent, or is a mark of a missing value.
    Missing,
    /// It is not of its column's kind.
    Unreadable,
    /// It is outside its column's [`range`](crate::ColumnDescription::range).
    OutOfRange,
    /// It is a text that is longer than the encoder reads.
    Cut,
}
