//! The forward pass and the input's gradient, which is the same convolution with the filters turned around.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::few_tiles::{FEW_TILES, convolve_few_tiles};
use super::filters::{input_block, transform_filters};
use super::transform::{self, Channels, Planes};
use super::{POINTS, Tiling, plane};
use crate::kernels::buffer::Buffer;
use crate::kernels::gemm::{self, Gathered, Rows, TILE_ROWS, Target, gemm, strided};
use crate::kernels::pack::panel_stride;
use crate::kernels::prefetch::Prefetch;
use crate::kernels::product::{Epilogue, Product};

/// The most pairs of channels whose transformed filters exist at once. They take four times the weights' memory,
/// and should stay in the last cache.
const FILTERS_AT_ONCE: usize = 1 << 16;

/// More tiles at once would read the filters less often, but push their own transforms out of the second cache.
const TILES_AT_ONCE: usize = 4 * TILE_ROWS;

pub(in crate::kernels) fn forward<S: Simd, R: Send>(
    simd: S,
    product: &Product,
    tiling: Tiling,
    input: &[f32],
    weights: &[f32],
    epilogue: &impl Epilogue<R>,
) -> (Buffer, Vec<R>) {
    let (input_stride, output_stride) = product.weight_strides();
    let taps: Vec<_> = (0..product.inputs).flat_map(|i| (0..9).map(move |tap| i * input_stride + tap)).collect();
    let filters = Gathered { values: weights, rows: &taps, columns: &strided(product.outputs, output_stride) };
    convolve(simd, tiling, input, filters, epilogue)
}

pub(in crate::kernels) fn input_gradient<S: Simd>(
    simd: S,
    product: &Product,
    tiling: Tiling,
    gradient: &[f32],
    weights: &[f32],
) -> Buffer {
    let (input_stride, output_stride) = product.weight_strides();
    let taps: Vec<_> =
        (0..product.outputs).flat_map(|o| (0..9).rev().map(move |tap| o * output_stride + tap)).collect();
    let filters = Gathered { values: weights, rows: &taps, columns: &strided(product.inputs, input_stride) };
    convolve(simd, tiling, gradient, filters, &|_, _: &mut [f32]| ()).0
}

/// `filters` has nine rows for each input channel, and a column for each output channel.
fn convolve<S: Simd, R: Send>(
    simd: S,
    tiling: Tiling,
    input: &[f32],
    filters: Gathered,
    epilogue: &impl Epilogue<R>,
) -> (Buffer, Vec<R>) {
    if tiling.tiles <= FEW_TILES {
        let mut output = convolve_few_tiles(simd, tiling, input, filters);
        let result = epilogue(0, &mut output);
        return (output, vec![result]);
    }
    let (inputs, outputs) = (filters.rows.len() / 9, filters.columns.len());
    let bands = tiling.tiles / tiling.across;
    let task_tiles = tiling.tiles.div_ceil(tiling.tiles.div_ceil(TILES_AT_ONCE).next_multiple_of(2));
    let task_bands = task_tiles.div_ceil(tiling.across);
    let columns_at_once = (FILTERS_AT_ONCE / inputs).max(1).next_multiple_of(panel_stride::<S>(outputs));

    let mut output = Buffer::new(tiling.band_start(bands) * outputs);
    let mut results = Vec::new();
    for first in (0..outputs).step_by(columns_at_once) {
        let channels = Channels { of: outputs, first, count: columns_at_once.min(outputs - first) };
        let transformed = Filters::new(simd, filters, channels);
        let mut rest = &mut output[..];
        let tasks = (0..bands).step_by(task_bands).map(|start| {
            let end = bands.min(start + task_bands);
            let out = rest.split_off_mut(..(tiling.band_start(end) - tiling.band_start(start)) * outputs);
            (start..end, out.expect("the bands add up to the output"))
        });
        let tasks = tasks.collect::<Vec<_>>().into_par_iter().with_max_len(1).filter_map(|(bands, out)| {
            let first_pixel = tiling.band_start(bands.start);
            let tiles = bands.start * tiling.across..bands.end * tiling.across;
            let step = tiles.len().div_ceil((tiles.len() / TILES_AT_ONCE).max(1));
            for start in tiles.clone().step_by(step) {
                transformed.apply(simd, (tiling, start..tiles.end.min(start + step)), input, out, first_pixel);
            }
            (first + channels.count == outputs).then(|| epilogue(first_pixel * outputs, out))
        });
        results = tasks.collect();
    }
    (output, results)
}

/// The transformed filters of some output channels, in the order of use: `[panel][block of inputs][point]`.
struct Filters {
    values: Buffer,
    inputs: usize,
    outputs: Channels,
    /// The input channels of a block.
    block: usize,
    planes: Planes,
}

impl Filters {
    fn new<S: Simd>(simd: S, filters: Gathered, outputs: Channels) -> Self {
        let (inputs, stride) = (filters.rows.len() / 9, panel_stride::<S>(outputs.of));
        let block = input_block(inputs);
        let (blocks, planes) = (inputs.div_ceil(block), Planes { plane: plane(block * stride), stride });
        let mut values = Buffer::new(outputs.count.div_ceil(stride) * blocks * POINTS * planes.plane);
        values.par_chunks_mut(POINTS * planes.plane).enumerate().for_each(|(task, out)| {
            let (column, input) = (task / blocks * stride, task % blocks * block);
            let columns = &filters.columns[outputs.first..][column..outputs.count.min(column + stride)];
            let rows = &filters.rows[9 * input..9 * inputs.min(input + block)];
            transform_filters(simd, Gathered { rows, columns, ..filters }, out, planes);
        });
        Self { values, inputs, outputs, block, planes }
    }

    /// Writes these channels of some tiles to `out`, which begins at `first_pixel` of the batch.
    fn apply<S: Simd>(
        &self,
        simd: S,
        tiles: (Tiling, Range<usize>),
        input: &[f32],
        out: &mut [f32],
        first_pixel: usize,
    ) {
        let (Self { inputs, outputs, block, .. }, stride, count) = (self, self.planes.stride, tiles.1.len());
        let by_tile = |stride| Planes { plane: plane(count * stride), stride };
        let (from, to) = (by_tile(block.next_multiple_of(S::F32_LANES)), by_tile(stride));
        let (from_rows, to_rows, columns) =
            (strided(count, from.stride), strided(count, to.stride), strided(*block, 1));

        let mut transformed = Buffer::new(inputs.div_ceil(*block) * POINTS * from.plane);
        for (index, transformed) in transformed.chunks_mut(POINTS * from.plane).enumerate() {
            let channels = Channels { of: *inputs, first: index * block, count: (inputs - index * block).min(*block) };
            transform::inputs(simd, tiles.clone(), (input, channels), (transformed, from));
        }

        let mut products = Buffer::new(POINTS * to.plane);
        let mut filters = self.values.chunks(self.planes.plane);
        let (tiling, steps) = (tiles.0, gemm::tiles::<S>(count, stride));
        for column in (0..outputs.count).step_by(stride) {
            let channels =
                Channels { first: outputs.first + column, count: stride.min(outputs.count - column), ..*outputs };
            let all_steps = transformed.len() / from.plane * steps;
            let next = if column + stride < outputs.count { 0..0 } else { tiles.1.end..tiles.1.end + count };
            let mut ahead = [
                tiling.prefetch(next, input, *inputs, all_steps),
                Prefetch::new(&out[channels.first..], channels.count, channels.of, all_steps),
            ];
            for (index, values) in transformed.chunks(from.plane).enumerate() {
                let (input, point) = (index / POINTS * block, index % POINTS);
                let left = Gathered { values, rows: &from_rows, columns: &columns[..(inputs - input).min(*block)] };
                let right = Rows { values: filters.next().unwrap_or_default(), stride, width: channels.count };
                let target = Target { values: &mut products[point * to.plane..], rows: &to_rows, add: input > 0 };
                gemm(simd, left, right, target, &mut ahead);
            }
            transform::outputs(simd, tiles.clone(), (&products, to), (out, channels, first_pixel));
        }
    }
}
