//! The product of tokens and weights in `f32`, with the weights packed in the order in which they are read.
//!
//! It has a register tile of its own. Within a slab every offset is a constant, which the general product cannot know.

use pulp::Simd;
use rayon::prelude::*;

use super::slabs::{Row, SLAB, Slabs};
use crate::kernels::buffer::{Buffer, LINE};
use crate::kernels::gemm::{self, TILE_ROWS, panel_width};
use crate::kernels::prefetch::Prefetch;
use crate::kernels::simd::mul_add;

/// The number of weights between one slab of inputs and one of outputs. They fit the first cache.
const SQUARE: usize = SLAB * SLAB;
/// The inputs of one pass of the innermost loop. Given more than one, an engine of WebAssembly runs out of registers.
const UNROLLED: usize = if cfg!(target_family = "wasm") { 1 } else { 4 };

pub(super) struct FloatWeights {
    /// The order is `[slab of outputs][slab of inputs][panel][input][output]`. Spare inputs and outputs have weights of 0.
    values: Buffer,
    inputs: usize,
    panel: usize,
}

impl FloatWeights {
    /// Packs the rows of each slab of outputs.
    pub(super) fn new<S: Simd>(slabs: &[&[f32]], inputs: usize) -> Self {
        let panel = panel_width::<S>();
        let slab_size = inputs.div_ceil(SLAB) * SQUARE;
        let mut values = Buffer::lasting(slabs.len() * slab_size);
        values.par_chunks_mut(slab_size).zip(slabs).for_each(|(packed, rows)| {
            for (output, row) in rows.chunks(inputs).enumerate() {
                row.iter().enumerate().for_each(|(input, &value)| packed[place(panel, output, input)] = value);
            }
        });
        Self { values, inputs, panel }
    }

    /// The weights of one output of a slab.
    pub(super) fn row(&self, slab: usize, output: usize) -> impl Iterator<Item = f32> {
        let packed = self.starting_at(slab);
        (0..self.inputs).map(move |input| packed[place(self.panel, output, input)])
    }

    fn starting_at(&self, slab: usize) -> &[f32] {
        &self.values[slab * self.inputs.div_ceil(SLAB) * SQUARE..]
    }

    /// Adds the product of some rows of `input` and one slab of the weights to `sums`.
    pub(super) fn multiply<S: Simd>(&self, simd: S, slab: usize, input: &Slabs, first_row: usize, sums: &mut [Row]) {
        let mut unread = self.starting_at(slab);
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

/// Where a weight lies within its slab of outputs.
fn place(panel: usize, output: usize, input: usize) -> usize {
    input / SLAB * SQUARE + output / panel * SLAB * panel + input % SLAB * panel + output % panel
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
    for pass in 0..SLAB / UNROLLED {
        for input in UNROLLED * pass..UNROLLED * (pass + 1) {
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
