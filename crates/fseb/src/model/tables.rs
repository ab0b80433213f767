//! Predicting a table that is in memory: a frame, or an array of numbers.

use std::borrow::Cow;

use fseb_data::table::{Column, Frame, Series, Values};
use ndarray::{ArrayView2, Axis};

use super::Model;
use crate::calibration::FAILED_CHECK_UNCERTAINTY;
use crate::error::{Error, Result};
use crate::inputs::table::explain::Explaining;
use crate::inputs::table::networks::CHUNK_ROWS;
use crate::inputs::table::schema::Coding;
use crate::prediction::{Policy, Prediction, Reason};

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
        let columns = self.columns_of(frame)?;
        let values: Vec<_> = columns.iter().map(|column| column.values()).collect();
        self.predict_columns(&values, frame.rows(), policy)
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
            predictions.extend(self.predict_columns(&values, batch.nrows(), policy)?);
        }
        Ok(predictions)
    }

    /// The columns of a frame that the model reads, in its order and of its kinds.
    pub(super) fn columns_of<'a>(&self, frame: &'a Frame) -> Result<Vec<Cow<'a, Series>>> {
        let mut columns = Vec::new();
        for column in self.table_networks()?.schema.columns() {
            columns.push(frame.column(column.name)?.as_kind(column.kind)?);
        }
        Ok(columns)
    }

    /// Predicts the rows of the model's own columns.
    pub(super) fn predict_columns(&self, columns: &[&Values], rows: usize, policy: &Policy) -> Result<Vec<Prediction>> {
        let networks = self.table_networks()?;
        let task = &self.manifest.task;
        let mut predictions = self.calibrate(networks.predict(task, columns, rows)?, policy)?;
        if policy.explain {
            let histograms = &self.record("an explanation")?.inputs.histograms;
            networks.explain(
                &Explaining { task, calibration: &self.calibration, histograms },
                columns,
                &mut predictions,
            )?;
        }
        for (row, prediction) in predictions.iter_mut().enumerate() {
            prediction.is_text_cut = !networks.columns_with_cut_text(columns, row)?.is_empty();
        }
        Ok(predictions)
    }

    /// Predicts columns that were read from text. A row with an unreadable cell abstains, and names the first.
    pub(super) fn predict_read_columns(
        &self,
        columns: &[Column],
        rows: usize,
        policy: &Policy,
    ) -> Result<Vec<Prediction>> {
        let values: Vec<_> = columns.iter().map(|column| &column.values).collect();
        let mut predictions = self.predict_columns(&values, rows, policy)?;
        for Column { name, unreadable, .. } in columns.iter().rev() {
            for (row, value) in unreadable {
                let prediction = &mut predictions[*row];
                prediction.uncertainty = prediction.uncertainty.max(FAILED_CHECK_UNCERTAINTY + 1.0);
                prediction.abstain = Some(Reason::Unreadable { column: name.clone(), value: value.clone() });
            }
        }
        Ok(predictions)
    }
}
