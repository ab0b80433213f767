use ndarray::{Array, ArrayBase, ArrayView, Axis, Data, IxDyn, RemoveAxis};
use serde::{Deserialize, Serialize};

use crate::{Error, Seed, Transform, check_finite};

/// Shifts and scales the last axis, a table's columns or an image's channels, to mean 0 and variance 1.
///
/// A vector counts as one column.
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
        check_finite(inputs.view())?;
        let last = column_axis(inputs.ndim());
        Ok(Self { columns: as_table(inputs).axis_iter(last).map(Column::of).collect() })
    }

    /// Measures all columns as one. This suits columns in one unit, such as pixels, where scaling a nearly
    /// constant one would magnify its noise.
    pub fn fit_jointly<D: RemoveAxis>(inputs: ArrayView<f32, D>) -> Result<Self, Error> {
        check_finite(inputs.view())?;
        let width = as_table(inputs.view()).len_of(column_axis(inputs.ndim()));
        Ok(Self { columns: vec![Column::of(inputs); width] })
    }

    /// From the mean and the positive standard deviation of each column, such as those of a pretrained network.
    pub fn new(columns: impl IntoIterator<Item = (f32, f32)>) -> Self {
        Self { columns: columns.into_iter().map(|(mean, std)| Column { mean, std }).collect() }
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
        let (last, mut table) = (column_axis(inputs.ndim()), as_table(inputs.view_mut()));
        if table.len_of(last) != self.columns.len() {
            return Err(Error::Shape { expected: vec![self.columns.len()], found: vec![table.len_of(last)] });
        }
        if let (Some(values), Ok(channels)) = (table.as_slice_mut(), <[Column; 3]>::try_from(&self.columns[..])) {
            // Colour images are large, and this makes one pass over them, with vector instructions.
            for pixel in values.as_chunks_mut::<3>().0 {
                *pixel = std::array::from_fn(|channel| channels[channel].standardise(pixel[channel]));
            }
            return Ok(inputs);
        }
        for (mut values, column) in table.axis_iter_mut(last).zip(&self.columns) {
            values.mapv_inplace(|value| column.standardise(value));
        }
        Ok(inputs)
    }
}

impl Column {
    fn standardise(self, value: f32) -> f32 {
        (value - self.mean) / self.std
    }

    fn of<D: ndarray::Dimension>(values: ArrayView<f32, D>) -> Self {
        let count = values.len() as f64;
        let mean = values.fold(0.0, |sum, &value| sum + f64::from(value)) / count;
        let std = (values.fold(0.0, |sum, &value| sum + (f64::from(value) - mean).powi(2)) / count).sqrt();
        Self { mean: mean as f32, std: if std > 1e-9 * mean.abs().max(1e-20) { std as f32 } else { 1.0 } }
    }
}

fn column_axis(axes: usize) -> Axis {
    Axis(axes.max(2) - 1)
}

/// The values with a [`column_axis`], which a vector lacks.
fn as_table<S: Data, D: RemoveAxis>(values: ArrayBase<S, D>) -> ArrayBase<S, IxDyn> {
    if values.ndim() == 1 { values.into_dyn().insert_axis(Axis(1)) } else { values.into_dyn() }
}

impl<D: RemoveAxis> Transform<Array<f32, D>> for Standardiser {
    fn apply(&self, inputs: Array<f32, D>, _: Seed) -> Result<Array<f32, D>, Error> {
        self.standardise(inputs)
    }
}
