//! Predicting a table that is in memory: a frame, or an array of numbers.

use fseb_data::table::{Frame, Values};
use ndarray::{ArrayView2, Axis};

use super::Model;
use crate::error::{Error, Result};
use crate::inputs::table::networks::CHUNK_ROWS;
use crate::inputs::table::schema::Coding;
use crate::prediction::{Policy, Prediction};

impl Model {
    /// The columns that a model of a table reads, in the order of [`predict_array`](Self::predict_array).
    pub fn columns(&self) -> Vec<&str> {
        match self.table_networks() {
            Ok(networks) => networks.schema.columns().map(|column| column.name).collect(),
            Err(_) => Vec::new(),
        }
    }

    /// Predicts each row of a frame. Its columns are matched by name, and others are ignored.
    ///
    /// Each column must be of the kind that it had in training, except that numbers may stand for categories, and
    /// categories for text.
    /// A value is missing only if the frame says so: marks such as `NA` or `-200` apply to files alone.
    pub fn predict_frame(&self, frame: &Frame, policy: &Policy) -> Result<Vec<Prediction>> {
        let networks = self.table_networks()?;
        let mut columns = Vec::new();
        for column in networks.schema.columns() {
            columns.push(frame.column(column.name)?.as_kind(column.kind)?);
        }
        let values: Vec<_> = columns.iter().map(|column| column.values()).collect();
        self.calibrate(networks.predict(&self.manifest.task, &values, frame.rows())?, policy)
    }

    /// Predicts `[rows, columns]` of numbers, in which NaN is a missing value. A date is in days since 1970-01-01.
    /// For a model that reads categories or text, use [`predict_frame`](Self::predict_frame).
    pub fn predict_array<T: Copy + Into<f64>>(
        &self,
        inputs: ArrayView2<T>,
        policy: &Policy,
    ) -> Result<Vec<Prediction>> {
        let networks = self.table_networks()?;
        let features = &networks.schema.features;
        if let Some(feature) = features.iter().find(|feature| matches!(feature.coding, Coding::Category(_))) {
            return Err(Error::Unfit(format!("the column {:?} holds categories, which an array cannot", feature.name)));
        }
        if let Some(column) = networks.schema.texts.first() {
            return Err(Error::Unfit(format!("the column {:?} holds text, which an array cannot", column.name)));
        }
        if inputs.ncols() != features.len() {
            let cause = format!("the array has {} columns, and the model reads {}", inputs.ncols(), features.len());
            return Err(Error::Unfit(cause));
        }
        let mut predictions = Vec::with_capacity(inputs.nrows());
        for batch in inputs.axis_chunks_iter(Axis(0), CHUNK_ROWS) {
            let mut columns = Vec::new();
            for column in batch.columns() {
                columns.push(Values::Numbers(column.iter().map(|&value| value.into()).collect()));
            }
            let values: Vec<_> = columns.iter().collect();
            let outputs = networks.predict(&self.manifest.task, &values, batch.nrows())?;
            predictions.extend(self.calibrate(outputs, policy)?);
        }
        Ok(predictions)
    }
}
