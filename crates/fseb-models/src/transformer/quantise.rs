//! Rounding the weights of an encoder to int8.

use fseb_cpu::Matrix;
use ndarray::{ArrayView2, Ix2};

use super::tensors::{TOKEN_VECTORS, put_matrix};
use crate::Weights;

impl Weights {
    /// Rounds the linear layers of a transformer's blocks, and any table of tokens, to int8. Each row gets a scale of its own.
    /// The encoder then multiplies whole numbers, as [`Matrix::Int8`] says.
    #[must_use]
    pub fn quantised(&self) -> Self {
        let mut quantised = self.clone();
        for (name, values) in self.iter() {
            let Ok(matrix) = values.into_dimensionality::<Ix2>() else { continue };
            let limit = match name {
                _ if matrix.is_empty() => continue,
                // Its rows are only looked up, so they can use the whole range.
                TOKEN_VECTORS => i8::MAX,
                _ if name.starts_with("blocks.") => Matrix::INT8_LIMIT,
                _ => continue,
            };
            quantised.discard(name);
            put_matrix(&mut quantised, name, rounded(matrix, limit), matrix.nrows());
        }
        quantised
    }
}

fn rounded(matrix: ArrayView2<f32>, limit: i8) -> Matrix {
    let mut values = Vec::with_capacity(matrix.len());
    let mut scales = Vec::new();
    for row in matrix.outer_iter() {
        let largest = row.fold(0.0_f32, |largest, value| largest.max(value.abs()));
        let scale = (largest / f32::from(limit)).max(f32::MIN_POSITIVE);
        values.extend(row.iter().map(|value| (value / scale).round() as i8));
        scales.push(scale);
    }
    Matrix::Int8 { values, scales }
}
