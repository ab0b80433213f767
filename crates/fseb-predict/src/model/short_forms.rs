//! Short forms of [`Model::predict`] and [`Model::monitor`] for the commonest inputs.

use std::path::{Path, PathBuf};

use fseb_decide::{Monitored, Policy, Prediction};
use fseb_error::{Error, Result};
use fseb_table::{BadCells, Column, Format, Frame};
use serde_json::value::to_raw_value;
use serde_json::{Map, Value};

use super::loaded::Model;
use crate::input::{Input, OpenData};
use crate::outcome::{Outcome, Unreadable};
use crate::photo::sources::takes_photos;
use crate::predictor::Batch;
use crate::request::Request;

/// The file of a table that has every column of a model. [`Model::open_table`] makes one.
#[derive(Debug)]
pub struct OpenTable<'a> {
    model: &'a Model,
    data: OpenData,
    notes: Vec<String>,
}

/// The predictions for some consecutive rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Chunk {
    /// The prediction for each row.
    pub predictions: Vec<Prediction>,
    /// The columns that were asked to be kept, as text.
    pub kept: Vec<Column>,
}

impl Model {
    /// Predicts each row of an [`Input::Frame`].
    pub fn predict_frame(&self, frame: &Frame, policy: &Policy) -> Result<Vec<Prediction>> {
        self.predict(Input::Frame(frame), &policy.into())?.map(|outcome| readable(outcome?)).collect()
    }

    /// Predicts rows as an [`Input::Json`]. One with a value that cannot be read abstains.
    pub fn predict_records(&self, records: &[&Map<String, Value>], policy: &Policy) -> Result<Vec<Prediction>> {
        let texts = records.iter().map(to_raw_value).collect::<Result<Vec<_>, _>>()?;
        let rows: Vec<_> = texts.iter().map(Box::as_ref).collect();
        let request = Request { bad_cells: BadCells::List, ..policy.into() };
        self.predict(Input::Json(&rows), &request)?.map(|outcome| readable(outcome?)).collect()
    }

    /// Predicts the bytes of each of some [`Input::Photos`], or says why they cannot be read.
    pub fn predict_photos(
        &self,
        photos: &[impl AsRef<[u8]>],
        policy: &Policy,
    ) -> Result<Vec<Result<Prediction, Unreadable>>> {
        let photos: Vec<_> = photos.iter().map(AsRef::as_ref).collect();
        self.predict(Input::Photos(&photos), &policy.into())?.map(|outcome| Ok(outcome?.prediction)).collect()
    }

    /// Compares the rows of a frame with those of training.
    pub fn monitor_frame(&self, frame: &Frame, policy: &Policy) -> Result<Monitored> {
        self.monitor(Input::Frame(frame), &policy.into())
    }

    /// Compares the photos in these files with those of training.
    pub fn monitor_photo_files(&self, paths: &[PathBuf], policy: &Policy) -> Result<Monitored> {
        self.monitor(Input::PhotoFiles(paths), &policy.into())
    }

    /// [Opens](Self::open) the file of a table, and checks that it has the model's columns and that every cell can be read.
    pub fn open_table(&self, path: impl AsRef<Path>, format: &Format) -> Result<OpenTable<'_>> {
        if self.takes_photos() {
            return Err(takes_photos());
        }
        let data = self.open(path, format)?;
        let notes = self.predict(data.input(), &Request::default())?.notes().to_vec();
        Ok(OpenTable { model: self, data, notes })
    }
}

impl OpenTable<'_> {
    /// Says in words what of the file is not read as rows and cells, and what had to be assumed.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Predicts every row, in order and a chunk at a time.
    pub fn predict(&self, policy: &Policy, keep: &[&str]) -> Result<impl Iterator<Item = Result<Chunk>> + use<'_>> {
        let request = Request { keep: keep.iter().map(|&name| name.into()).collect(), ..policy.into() };
        let chunk_of = |Batch { outcomes, kept, .. }| {
            Ok(Chunk { predictions: outcomes.into_iter().map(readable).collect::<Result<_>>()?, kept })
        };
        Ok(self.model.predict(self.data.input(), &request)?.into_batches().map(move |batch| chunk_of(batch?)))
    }

    /// Compares the rows with those of training.
    pub fn monitor(&self, policy: &Policy) -> Result<Monitored> {
        self.model.monitor(self.data.input(), &policy.into())
    }
}

fn readable(outcome: Outcome) -> Result<Prediction> {
    outcome.prediction.map_err(Error::other)
}
