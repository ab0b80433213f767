//! The layout of tokens between the layers.

use rayon::prelude::*;

use crate::kernels::buffer::Buffer;

/// The number of columns of a slab. It is a multiple of every panel's width, and of the usual sizes of a head.
pub(super) const SLAB: usize = 64;

/// One row of a slab.
pub(super) type Row = [f32; SLAB];

/// A matrix that is stored as slabs of adjacent columns, each row by row, so that a task can own a slab.
///
/// The last slab may have columns beyond the width. They hold zeros, and so add nothing to a product.
pub(super) struct Slabs {
    pub values: Buffer,
    pub rows: usize,
    pub width: usize,
}

impl Slabs {
    /// Makes a matrix of arbitrary values.
    pub(super) fn new(rows: usize, width: usize) -> Self {
        let mut values = Buffer::new(rows * width.next_multiple_of(SLAB));
        values[width / SLAB * rows * SLAB..].fill(0.0);
        Self { values, rows, width }
    }

    pub(super) fn from_rows(values: &[f32], width: usize) -> Self {
        let mut matrix = Self::new(values.len() / width, width);
        for (row, values) in values.chunks(width).enumerate() {
            for (slab, values) in values.chunks(SLAB).enumerate() {
                let start = matrix.offset(row, slab * SLAB);
                matrix.values[start..][..values.len()].copy_from_slice(values);
            }
        }
        matrix
    }

    /// Undoes [`from_rows`](Self::from_rows).
    pub(super) fn to_rows(&self) -> Vec<f32> {
        self.means(&vec![1; self.rows])
    }

    #[inline(always)]
    pub(super) fn offset(&self, row: usize, column: usize) -> usize {
        (column / SLAB * self.rows + row) * SLAB + column % SLAB
    }

    /// Runs `task` on each slab in parallel, with its index.
    pub(super) fn for_each_slab(&mut self, task: impl Fn(usize, &mut [f32]) + Sync) {
        let slabs = self.values.par_chunks_mut(self.rows * SLAB).with_max_len(1);
        slabs.enumerate().for_each(|(index, slab)| task(index, slab));
    }

    /// Copies the first row of each sequence.
    pub(super) fn first_rows(&self, lengths: &[usize]) -> Self {
        let mut firsts = Self::new(lengths.len(), self.width);
        let slabs = firsts.values.chunks_mut(lengths.len() * SLAB).zip(self.values.chunks(self.rows * SLAB));
        for (to, mut from) in slabs {
            for (to, length) in to.chunks_mut(SLAB).zip(lengths) {
                to.copy_from_slice(&from[..SLAB]);
                from = &from[length * SLAB..];
            }
        }
        firsts
    }

    /// Averages the rows of each sequence, and returns the means row by row.
    pub(super) fn means(&self, lengths: &[usize]) -> Vec<f32> {
        let mut means = vec![0.0; lengths.len() * self.width];
        let mut first_row = 0;
        for (mean, &length) in means.chunks_mut(self.width).zip(lengths) {
            for row in first_row..first_row + length {
                for (slab, sums) in mean.chunks_mut(SLAB).enumerate() {
                    let values = &self.values[self.offset(row, slab * SLAB)..];
                    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                }
            }
            mean.iter_mut().for_each(|sum| *sum /= length as f32);
            first_row += length;
        }
        means
    }
}
