//! Copies between the layout of Burn's weights and the layouts that the products read and write.

use pulp::Simd;
use rayon::prelude::*;

use super::buffer::Buffer;
use super::gemm::{Gathered, Rows, Target, gemm, panel_width};

/// The values below which a copy or a pointwise pass is not worth a task of its own.
pub(super) const TASK_VALUES: usize = 1 << 15;

/// The most such tasks that a thread takes at once. Rayon's own shares are so large that the others wait for the last.
pub(super) const LEAF: usize = 2;

/// The depth of one pass over a panel, which keeps that part of it in the first cache.
pub(super) const DEPTH_BLOCK: usize = 128;

/// Copies a matrix into rows that begin `stride` apart.
pub(super) fn gather(from: Gathered, to: &mut [f32], stride: usize) {
    /// Few enough columns that their cache lines survive from one row to the next.
    const STRIP: usize = 8;
    let width = from.columns.len();
    if from.columns.windows(2).all(|pair| pair[1] == pair[0] + 1) {
        for (to, row) in to.chunks_mut(stride).zip(from.rows) {
            to[..width].copy_from_slice(&from.values[row + from.columns[0]..][..width]);
        }
        return;
    }
    for (to, rows) in to.chunks_mut(64 * stride).zip(from.rows.chunks(64)) {
        let (strips, rest) = from.columns.as_chunks::<STRIP>();
        for (index, columns) in strips.iter().enumerate() {
            for (to, row) in to.chunks_mut(stride).zip(rows) {
                to[index * STRIP..][..STRIP].copy_from_slice(&columns.map(|column| from.values[row + column]));
            }
        }
        for (to, row) in to.chunks_mut(stride).zip(rows) {
            for (to, column) in to[width - rest.len()..].iter_mut().zip(rest) {
                *to = from.values[row + column];
            }
        }
    }
}

/// The distance between the rows of a panel of a matrix with `columns` columns.
pub(super) fn panel_stride<S: Simd>(columns: usize) -> usize {
    panel_width::<S>().min(columns.next_multiple_of(S::F32_LANES))
}

/// A right factor, cut into panels of columns that are each contiguous.
pub(super) struct Panels {
    values: Buffer,
    depth: usize,
    width: usize,
    stride: usize,
}

impl Panels {
    pub(super) fn new<S: Simd>(matrix: Gathered) -> Self {
        let (depth, width) = (matrix.rows.len(), matrix.columns.len());
        let stride = panel_stride::<S>(width);
        let mut values = Buffer::new(depth * width.next_multiple_of(stride));
        if depth > 0 {
            let panels = values.par_chunks_mut(depth * stride).zip(matrix.columns.par_chunks(stride));
            panels.with_min_len(TASK_VALUES.div_ceil(depth * stride)).for_each(|(panel, columns)| {
                gather(Gathered { columns, ..matrix }, panel, stride);
            });
        }
        Self { values, depth, width, stride }
    }

    /// Sets the rows of `out` at `out_rows` to `left` times this matrix.
    pub(super) fn multiply<S: Simd>(&self, simd: S, left: Gathered, out: &mut [f32], out_rows: &[usize]) {
        let Self { depth, stride, .. } = *self;
        let block = depth.div_ceil((depth / DEPTH_BLOCK).max(1)).max(1);
        for column in (0..self.width).step_by(stride) {
            for start in (0..depth.max(1)).step_by(block) {
                let left = Gathered { columns: &left.columns[start..depth.min(start + block)], ..left };
                let values = &self.values[column * depth + start * stride..];
                let right = Rows { values, stride, width: stride.min(self.width - column) };
                gemm(simd, left, right, Target { values: &mut out[column..], rows: out_rows, add: start > 0 }, &mut []);
            }
        }
    }
}

/// Sums `groups` equal parts of `partial` in order, and gathers the matrix at `rows` and `columns` of the sum.
pub(super) fn sum_groups(mut partial: Buffer, groups: usize, rows: &[usize], columns: &[usize]) -> Buffer {
    let len = partial.len() / groups;
    let (sum, others) = partial.split_at_mut(len);
    if groups > 1 {
        let chunk = TASK_VALUES.div_ceil(groups);
        sum.par_chunks_mut(chunk).enumerate().for_each(|(index, sum)| {
            for other in others.chunks(len) {
                sum.iter_mut().zip(&other[index * chunk..]).for_each(|(sum, term)| *sum += term);
            }
        });
    }
    let mut out = Buffer::new(rows.len() * columns.len());
    let block = (TASK_VALUES / 2).div_ceil(columns.len()).next_multiple_of(16);
    out.par_chunks_mut(block * columns.len()).zip(rows.par_chunks(block)).for_each(|(out, rows)| {
        gather(Gathered { values: sum, rows, columns }, out, columns.len());
    });
    out
}
