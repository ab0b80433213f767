//! Learned vectors for the cells of a table.

use burn::tensor::{Int, Tensor, TensorData};

use crate::Engine;
use crate::definitions::embedding::Embed;

impl Embed<'_> {
    /// `[N, 2·columns]`, with the position and then the value of each cell, to `[N, columns·D]`. A position is held within
    /// its column's rows.
    ///
    /// # Panics
    ///
    /// As Burn's layers do, if the shapes do not fit together.
    #[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
    pub fn forward(self, engine: Engine, cells: Tensor<2>) -> Tensor<2> {
        #[cfg(feature = "kernels")]
        if let Some(vectors) = crate::flex::embed(engine, &self, &cells) {
            return vectors;
        }
        self.with_stock_operations(cells)
    }

    fn with_stock_operations(self, cells: Tensor<2>) -> Tensor<2> {
        let [count, _] = cells.dims();
        let [columns, width] = self.slopes.dims();
        let device = cells.device();
        let by_column = |values: Vec<f32>| Tensor::<3>::from_data(TensorData::new(values, [1, columns, 1]), &device);
        let mut first_rows = Vec::new();
        let mut next_row = 0;
        for column in self.columns {
            first_rows.push(next_row as f32);
            next_row += column.rows();
        }
        let first_rows = by_column(first_rows);
        let last_positions = by_column(self.columns.iter().map(|column| column.rows() as f32 - 1.0).collect());

        let cells = cells.reshape([count, columns, 2]);
        let positions =
            cells.clone().narrow(2, 0, 1).clamp_min(0.0).min_pair(last_positions.expand([count, columns, 1]));
        let below = positions.clone().without_autodiff().floor();
        let above = positions.clone().without_autodiff().ceil();
        let table = self.table();
        let rows_at = |places: Tensor<3>| {
            let rows = (places + first_rows.clone()).int().reshape([-1]);
            table.clone().select(0, rows).reshape([count, columns, width])
        };
        let lower = rows_at(below.clone());
        let interpolated = lower.clone() + (rows_at(above) - lower) * (positions - below);
        let linear = cells.narrow(2, 1, 1) * self.slopes.reshape([1, columns, width]);
        ((interpolated + linear) * self.scales.reshape([1, columns, 1])).reshape([count, columns * width])
    }

    /// `T`, for all columns.
    fn table(&self) -> Tensor<2> {
        let device = self.steps.device();
        let mut is_knot = Vec::new();
        let mut first_knots = Vec::new();
        let mut last_knots = Vec::new();
        for column in self.columns {
            let first = is_knot.len() as i64;
            is_knot.extend((0..column.rows()).map(|row| f32::from(row < column.knots)));
            first_knots.resize(is_knot.len(), first);
            last_knots.resize(is_knot.len(), first + column.knots.saturating_sub(1) as i64);
        }
        let rows = is_knot.len();
        let is_knot = Tensor::<2>::from_data(TensorData::new(is_knot, [rows, 1]), &device);
        let indices = |values| Tensor::<1, Int>::from_data(TensorData::new(values, [rows]), &device);

        // The sums run on through all columns, so each column takes away what came before it.
        let of_knots = self.steps.clone() * is_knot.clone();
        let sums = of_knots.clone().cumsum(0);
        let before = (sums.clone() - of_knots.clone()).select(0, indices(first_knots));
        let after = sums.clone().select(0, indices(last_knots));
        (sums - (before + after) / 2.0) * is_knot + (self.steps.clone() - of_knots)
    }
}
