use ndarray::{Array, ArrayView, Axis, RemoveAxis};
use serde::{Deserialize, Serialize};

use crate::{Error, Seed, Transform};

/// Shifts and scales the last axis, a table's columns or an image's channels, to mean 0 and variance 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standardiser {
    columns: Vec<Column>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Column {
    mean: f32,
    std: f32,
}

impl Standardiser {
    /// Measures each column of the training inputs. A constant column is shifted but not scaled.
    pub fn fit<D: RemoveAxis>(inputs: ArrayView<f32, D>) -> Result<Self, Error> {
        check_values(&inputs)?;
        Ok(Self { columns: inputs.axis_iter(Axis(inputs.ndim() - 1)).map(Column::of).collect() })
    }

    /// Measures all columns as one. This suits columns in one unit, such as pixels, where scaling a nearly
    /// constant one would magnify its noise.
    pub fn fit_jointly<D: RemoveAxis>(inputs: ArrayView<f32, D>) -> Result<Self, Error> {
        check_values(&inputs)?;
        let width = inputs.len_of(Axis(inputs.ndim() - 1));
        Ok(Self { columns: vec![Column::of(inputs); width] })
    }

    /// What is subtracted from each column.
    pub fn mean(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.mean.into()).collect()
    }

    /// What each column is then divided by.
    pub fn std(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.std.into()).collect()
    }

    /// The inputs, standardised.
    pub fn standardise<D: RemoveAxis>(&self, mut inputs: Array<f32, D>) -> Result<Array<f32, D>, Error> {
        let last = Axis(inputs.ndim() - 1);
        if inputs.len_of(last) != self.columns.len() {
            return Err(Error::Shape { expected: vec![self.columns.len()], found: vec![inputs.len_of(last)] });
        }
        for (mut values, Column { mean, std }) in inputs.axis_iter_mut(last).zip(&self.columns) {
            values.mapv_inplace(|value| (value - mean) / std);
        }
        Ok(inputs)
    }
}

impl Column {
    fn of<D: ndarray::Dimension>(values: ArrayView<f32, D>) -> Self {
        let count = values.len() as f64;
        let mean = values.fold(0.0, |sum, &value| sum + f64::from(value)) / count;
        let std = (values.fold(0.0, |sum, &value| sum + (f64::from(value) - mean).powi(2)) / count).sqrt();
        Self { mean: mean as f32, std: if std > 1e-9 * mean.abs().max(1e-20) { std as f32 } else { 1.0 } }
    }
}

fn check_values<D: RemoveAxis>(inputs: &ArrayView<f32, D>) -> Result<(), Error> {
    if inputs.is_empty() {
        return Err(Error::Empty);
    }
    match inputs.outer_iter().position(|row| row.iter().any(|value| !value.is_finite())) {
        Some(row) => Err(Error::NotFinite { row }),
        None => Ok(()),
    }
}

impl<D: RemoveAxis> Transform<Array<f32, D>> for Standardiser {
    fn apply(&self, inputs: Array<f32, D>, _: Seed) -> Result<Array<f32, D>, Error> {
        self.standardise(inputs)
    }
}
