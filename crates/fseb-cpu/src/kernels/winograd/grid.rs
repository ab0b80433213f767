//! The `N×N` rows that a transform reads or writes together. They have one length, so that one bounds check serves
//! them all; a check for each would cost more than the arithmetic.

use std::marker::PhantomData;

use pulp::Simd;

use crate::kernels::simd::{Lanes, Vector};

/// Invariant: `len` values can be read at each of `starts`.
pub(super) struct Grid<'a, const N: usize> {
    starts: [[*const f32; N]; N],
    len: usize,
    borrow: PhantomData<&'a [f32]>,
}

/// Invariant: `len` values can be written at each multiple of `step` below `N²·step` from `start`.
pub(super) struct GridMut<'a, const N: usize> {
    start: *mut f32,
    step: usize,
    len: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

/// The length of `N²` rows that begin `step` apart, when the last ends with `values`.
#[inline(always)]
fn row_len<const N: usize>(values: &[f32], step: usize) -> usize {
    values[step.saturating_mul(N * N - 1)..].len()
}

impl<'a, const N: usize> Grid<'a, N> {
    /// Rows that begin `step` apart.
    #[inline(always)]
    pub(super) fn new(values: &'a [f32], step: usize) -> Self {
        let mut starts = [[values.as_ptr(); N]; N];
        for (index, start) in starts.as_flattened_mut().iter_mut().enumerate() {
            *start = start.wrapping_add(index * step);
        }
        Self { starts, len: row_len::<N>(values, step), borrow: PhantomData }
    }

    /// Rows as long as `filler` that begin at `rows[y] + columns[x]`, and `filler` itself where either is missing.
    #[inline(always)]
    pub(super) fn with_gaps(
        values: &'a [f32],
        rows: [Option<usize>; N],
        columns: [Option<usize>; N],
        filler: &'a [f32],
    ) -> Self {
        let (mut last_row, mut last_column) = (0_usize, 0);
        let mut starts = [[filler.as_ptr(); N]; N];
        for y in 0..N {
            (last_row, last_column) = (last_row.max(rows[y].unwrap_or(0)), last_column.max(columns[y].unwrap_or(0)));
            for x in 0..N {
                if let (Some(row), Some(column)) = (rows[y], columns[x]) {
                    starts[y][x] = values.as_ptr().wrapping_add(row).wrapping_add(column);
                }
            }
        }
        assert!(last_row.saturating_add(last_column).saturating_add(filler.len()) <= values.len());
        Self { starts, len: filler.len(), borrow: PhantomData }
    }

    #[inline(always)]
    pub(super) fn prefetch<S: Simd, const FULL: bool>(&self, lanes: Lanes<S, FULL>) {
        for &start in self.starts.as_flattened() {
            lanes.prefetch(start);
        }
    }

    #[inline(always)]
    pub(super) fn load<S: Simd, const FULL: bool>(&self, y: usize, x: usize, lanes: Lanes<S, FULL>) -> Vector<S> {
        #[expect(unsafe_code)]
        // SAFETY: the invariant.
        lanes.load(unsafe { std::slice::from_raw_parts(self.starts[y][x], self.len) })
    }
}

impl<'a, const N: usize> GridMut<'a, N> {
    /// Rows that begin `step` apart.
    #[inline(always)]
    pub(super) fn new(values: &'a mut [f32], step: usize) -> Self {
        Self { len: row_len::<N>(values, step), start: values.as_mut_ptr(), step, borrow: PhantomData }
    }

    #[inline(always)]
    pub(super) fn store<S: Simd, const FULL: bool>(
        &mut self,
        y: usize,
        x: usize,
        lanes: Lanes<S, FULL>,
        value: Vector<S>,
    ) {
        assert!(y < N && x < N);
        #[expect(unsafe_code)]
        // SAFETY: the invariant. Rows may overlap, but only this one is borrowed.
        lanes
            .store(unsafe { std::slice::from_raw_parts_mut(self.start.add((y * N + x) * self.step), self.len) }, value);
    }
}
