//! The vectors of a table's cells, forward and backward. [`Embed`](crate::Embed) defines them.

use super::Isa;
use super::buffer::Buffer;
use crate::EmbeddedColumn;

/// The parameters of an embedding whose vectors have `D` values.
#[derive(Clone, Copy)]
pub(crate) struct Embedding<'a, const D: usize> {
    pub isa: Isa,
    pub columns: &'a [EmbeddedColumn],
    pub steps: &'a [[f32; D]],
    pub slopes: &'a [[f32; D]],
    pub scales: &'a [f32],
}

/// Where a cell lies in the table: between two rows, and this far from the lower to the upper.
#[derive(Clone, Copy)]
struct Place {
    lower: usize,
    upper: usize,
    fraction: f32,
}

impl Place {
    #[inline(always)]
    fn of(position: f32, first_row: usize, column: EmbeddedColumn) -> Self {
        let last = column.rows() - 1;
        let position = position.clamp(0.0, last as f32);
        let below = position as u32 as usize;
        Self { lower: first_row + below, upper: first_row + last.min(below + 1), fraction: position - below as f32 }
    }
}

#[inline(always)]
fn add_scaled<const D: usize>(sum: &mut [f32; D], factor: f32, term: [f32; D]) {
    for (sum, term) in sum.iter_mut().zip(term) {
        *sum += factor * term;
    }
}

fn dot<const D: usize>(a: &[[f32; D]], b: &[[f32; D]]) -> f32 {
    let mut sums = [0.0; D];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|index| sums[index] + a[index] * b[index]);
    }
    sums.iter().sum()
}

/// Replaces each of these rows with the sum of those up to it, less half the sum of all.
fn accumulate<const D: usize>(rows: &mut [[f32; D]]) {
    let mut sum = [0.0; D];
    for &row in rows.iter() {
        add_scaled(&mut sum, -0.5, row);
    }
    for row in rows {
        add_scaled(&mut sum, 1.0, *row);
        *row = sum;
    }
}

impl<const D: usize> Embedding<'_, D> {
    fn table(&self) -> Vec<[f32; D]> {
        let mut table = self.steps.to_vec();
        let mut first_row = 0;
        for column in self.columns {
            accumulate(&mut table[first_row..first_row + column.knots]);
            first_row += column.rows();
        }
        table
    }

    /// `cells` holds the position and the value of each cell, row by row.
    pub(crate) fn forward(self, cells: &[[f32; 2]]) -> Buffer {
        let table = &self.table()[..];
        let mut output = Buffer::new(cells.len() * D);
        let (vectors, _) = output.as_chunks_mut::<D>();
        let count = self.columns.len();
        with_simd!(self.isa, |simd| vectorized!(simd, {
            for (cells, vectors) in cells.chunks_exact(count).zip(vectors.chunks_exact_mut(count)) {
                let mut first_row = 0;
                for (index, &column) in self.columns.iter().enumerate() {
                    let [position, value] = cells[index];
                    let place = Place::of(position, first_row, column);
                    let scale = self.scales[index];
                    let mut vector = [0.0; D];
                    add_scaled(&mut vector, scale * (1.0 - place.fraction), table[place.lower]);
                    add_scaled(&mut vector, scale * place.fraction, table[place.upper]);
                    add_scaled(&mut vector, scale * value, self.slopes[index]);
                    vectors[index] = vector;
                    first_row += column.rows();
                }
            }
        }));
        output
    }

    /// Returns the gradients of the steps, the slopes and the scales, from that of the output.
    pub(crate) fn backward(self, cells: &[[f32; 2]], gradient: &[[f32; D]]) -> [Vec<f32>; 3] {
        let count = self.columns.len();
        let mut of_table = vec![[0.0; D]; self.steps.len()];
        let mut of_slopes = vec![[0.0; D]; count];
        self.sum_unscaled(cells, gradient, &mut of_table, &mut of_slopes);

        let table = self.table();
        let mut of_scales = Vec::with_capacity(count);
        let mut first_row = 0;
        for (index, column) in self.columns.iter().enumerate() {
            let rows = first_row..first_row + column.rows();
            let of_rows = &mut of_table[rows.clone()];
            of_scales.push(dot(of_rows, &table[rows]) + dot(&[of_slopes[index]], &[self.slopes[index]]));

            // A step is part of every later knot, so its gradient is accumulated from the last knot down.
            let of_knots = &mut of_rows[..column.knots];
            of_knots.reverse();
            accumulate(of_knots);
            of_knots.reverse();
            let scale = self.scales[index];
            for value in of_rows.as_flattened_mut().iter_mut().chain(&mut of_slopes[index]) {
                *value *= scale;
            }
            first_row += column.rows();
        }
        [of_table.into_flattened(), of_slopes.into_flattened(), of_scales]
    }

    /// Sums the gradients of the table's rows and of the slopes, as if every scale were 1.
    fn sum_unscaled(self, cells: &[[f32; 2]], gradient: &[[f32; D]], table: &mut [[f32; D]], slopes: &mut [[f32; D]]) {
        let count = self.columns.len();
        with_simd!(self.isa, |simd| vectorized!(simd, {
            for (cells, gradients) in cells.chunks_exact(count).zip(gradient.chunks_exact(count)) {
                let mut first_row = 0;
                for (index, &column) in self.columns.iter().enumerate() {
                    let [position, value] = cells[index];
                    let place = Place::of(position, first_row, column);
                    add_scaled(&mut table[place.lower], 1.0 - place.fraction, gradients[index]);
                    add_scaled(&mut table[place.upper], place.fraction, gradients[index]);
                    add_scaled(&mut slopes[index], value, gradients[index]);
                    first_row += column.rows();
                }
            }
        }));
    }
}
