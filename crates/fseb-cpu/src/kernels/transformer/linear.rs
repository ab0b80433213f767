//! A linear layer whose weights are packed once, in the order in which they are read.
//!
//! It has a register tile of its own. Within a slab every offset is a constant, which the general product cannot know.

use pulp::Simd;
use rayon::prelude::*;

use super::slabs::{SLAB, Slabs};
use crate::kernels::activation::store_activated;
use crate::kernels::buffer::{Buffer, LINE};
use crate::kernels::gemm::{self, TILE_ROWS, panel_width};
use crate::kernels::prefetch::Prefetch;
use crate::kernels::simd::mul_add;
use crate::{Activation, WeightAndBias};

/// A task has at most this many rows, so that its inputs and its sums stay in the second cache.
const TASK_ROWS: usize = 42 * TILE_ROWS;
/// The number of weights between one slab of inputs and one of outputs. They fit the first cache.
const SQUARE: usize = SLAB * SLAB;

type Row = [f32; SLAB];

pub(super) struct Linear {
    /// The order is `[slab of outputs][slab of inputs][panel][input][output]`. Spare inputs and outputs have weights of 0.
    weights: Buffer,
    bias: Vec<f32>,
    input_slabs: usize,
    outputs: usize,
}

impl Linear {
    pub(super) fn new<S: Simd>(_: S, WeightAndBias { weight, bias }: WeightAndBias) -> Self {
        let outputs = bias.len();
        let inputs = weight.len() / outputs;
        let input_slabs = inputs.div_ceil(SLAB);
        let panel = panel_width::<S>();
        let mut weights = Buffer::new(outputs.div_ceil(SLAB) * input_slabs * SQUARE);
        let packed = &mut weights[..];
        packed.fill(0.0);
        for (output, row) in weight.chunks(inputs).enumerate() {
            let start = output / SLAB * input_slabs * SQUARE + output % SLAB / panel * SLAB * panel + output % panel;
            for (input, &value) in row.iter().enumerate() {
                packed[start + input / SLAB * SQUARE + input % SLAB * panel] = value;
            }
        }
        let mut bias = bias.to_vec();
        bias.resize(outputs.next_multiple_of(SLAB), 0.0);
        Self { weights, bias, input_slabs, outputs }
    }

    /// Adds the layer's outputs to `sums`.
    pub(super) fn add_to<S: Simd>(&self, simd: S, input: &Slabs, sums: &mut Slabs) {
        sums.for_each_slab(|slab, sums| {
            for_each_task(sums, |first_row, sums| {
                for row in &mut *sums {
                    row.iter_mut().zip(&self.bias[slab * SLAB..]).for_each(|(sum, bias)| *sum += bias);
                }
                self.multiply(simd, slab, input, first_row, sums);
            });
        });
    }

    /// Returns the GELU of the layer's outputs.
    pub(super) fn with_gelu<S: Simd>(&self, simd: S, input: &Slabs) -> Slabs {
        let mut output = Slabs::new(input.rows, self.outputs);
        output.for_each_slab(|slab, out| {
            for_each_task(out, |first_row, out| {
                self.write(simd, slab, input, first_row, out);
                let out = out.as_flattened_mut();
                vectorized!(simd, {
                    for_lanes!(lanes in (simd, out.len()) {
                        store_activated(Activation::Gelu, lanes.load(out), lanes, out, None);
                    });
                });
            });
        });
        output
    }

    /// Returns one slab of the layer's outputs.
    pub(super) fn slab<S: Simd>(&self, simd: S, slab: usize, input: &Slabs) -> Buffer {
        let mut output = Buffer::new(input.rows * SLAB);
        for_each_task(&mut output, |first_row, out| self.write(simd, slab, input, first_row, out));
        output
    }

    fn write<S: Simd>(&self, simd: S, slab: usize, input: &Slabs, first_row: usize, out: &mut [Row]) {
        out.fill(self.bias.as_chunks().0[slab]);
        self.multiply(simd, slab, input, first_row, out);
    }

    /// Adds the product of some rows of `input` and one slab of the weights to `sums`.
    fn multiply<S: Simd>(&self, simd: S, slab: usize, input: &Slabs, first_row: usize, sums: &mut [Row]) {
        let mut unread = &self.weights[slab * self.input_slabs * SQUARE..];
        for input_slab in input.values.as_chunks().0.chunks(input.rows) {
            let (square, rest) = unread.split_at(SQUARE);
            unread = rest;
            // The weights are too many for the caches, so each square is fetched while the one before is in use.
            let next = Prefetch::new(&rest[..SQUARE.min(rest.len())], LINE, LINE, gemm::tiles::<S>(sums.len(), SLAB));
            let rows = &input_slab[first_row..][..sums.len()];
            if panel_width::<S>() == 4 * S::F32_LANES {
                multiply_square::<S, 4>(simd, rows, square, sums, next);
            } else {
                multiply_square::<S, 2>(simd, rows, square, sums, next);
            }
        }
    }
}

/// Cuts a slab into tasks of whole rows. `task` is also given the index of its first row.
fn for_each_task(slab: &mut [f32], task: impl Fn(usize, &mut [Row]) + Sync) {
    let (rows, _) = slab.as_chunks_mut();
    let count = rows.len().div_ceil(rows.len().div_ceil(TASK_ROWS));
    rows.par_chunks_mut(count).enumerate().for_each(|(index, rows)| task(index * count, rows));
}

/// Adds `rows · square` to `sums`. A panel of the square is `VECTORS` wide.
fn multiply_square<S: Simd, const VECTORS: usize>(
    simd: S,
    rows: &[Row],
    square: &[f32],
    sums: &mut [Row],
    mut ahead: Prefetch,
) {
    let (steps, _) = bytemuck::cast_slice::<_, S::f32s>(square).as_chunks::<VECTORS>();
    let (panels, _) = steps.as_chunks::<SLAB>();
    vectorized!(simd, {
        let mut done = 0;
        while done < rows.len() {
            // The tiles are of nearly one size, since a very short one would wait for its own sums.
            let left = rows.len() - done;
            let count = left.div_ceil(left.div_ceil(TILE_ROWS));
            let rows = &rows[done..];
            let sums = &mut sums[done..];
            for (index, panel) in panels.iter().enumerate() {
                ahead.step();
                match count {
                    1 => tile::<S, 1, VECTORS>(simd, rows, panel, sums, index),
                    2 => tile::<S, 2, VECTORS>(simd, rows, panel, sums, index),
                    3 => tile::<S, 3, VECTORS>(simd, rows, panel, sums, index),
                    4 => tile::<S, 4, VECTORS>(simd, rows, panel, sums, index),
                    5 => tile::<S, 5, VECTORS>(simd, rows, panel, sums, index),
                    _ => tile::<S, TILE_ROWS, VECTORS>(simd, rows, panel, sums, index),
                }
            }
            done += count;
        }
    });
}

/// Adds the product of the first `ROWS` rows and the panel of this `index` to `out`, summing in registers.
#[inline(always)]
fn tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    rows: &[Row],
    panel: &[[S::f32s; VECTORS]; SLAB],
    out: &mut [Row],
    index: usize,
) {
    let rows = &rows[..ROWS];
    let out = &mut out[..ROWS];
    let width = VECTORS * S::F32_LANES;
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
    for i in 0..ROWS {
        sums[i].copy_from_slice(bytemuck::cast_slice(&out[i][index * width..][..width]));
    }
    for first in 0..SLAB / 4 {
        for input in 4 * first..4 * first + 4 {
            let weights = panel[input];
            for i in 0..ROWS {
                let value = simd.splat_f32s(rows[i][input]);
                for j in 0..VECTORS {
                    sums[i][j] = mul_add(simd, value, weights[j], sums[i][j]);
                }
            }
        }
    }
    for i in 0..ROWS {
        out[i][index * width..][..width].copy_from_slice(bytemuck::cast_slice(&sums[i]));
    }
}
