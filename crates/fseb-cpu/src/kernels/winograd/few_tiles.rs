//! The convolution of so few tiles, as of one small image, that the filters are most of the work.
//!
//! A task takes a panel of output channels and all tiles, and uses each block of filters as soon as it has transformed
//! it. The sums are made in the same order as for many tiles, so they have the same bits.

use pulp::Simd;
use rayon::prelude::*;

use super::filters::{input_block, transform_filters};
use super::transform::{self, Channels, Planes};
use super::{POINTS, Tiling, plane};
use crate::kernels::buffer::Buffer;
use crate::kernels::gemm::{Gathered, Rows, Target, gemm, strided};
use crate::kernels::pack::panel_stride;

/// Up to this many tiles are few.
pub(super) const FEW_TILES: usize = 16;

/// `filters` has nine rows for each input channel, and a column for each output channel.
pub(super) fn convolve_few_tiles<S: Simd>(simd: S, tiling: Tiling, input: &[f32], filters: Gathered) -> Buffer {
    let inputs = filters.rows.len() / 9;
    let outputs = filters.columns.len();
    let block = input_block(inputs);
    let stride = panel_stride::<S>(outputs);
    let tiles = || (tiling, 0..tiling.tiles);
    let pixels = input.len() / inputs;
    let planes = |rows: usize, stride: usize| Planes { plane: plane(rows * stride), stride };
    let of_inputs = planes(tiling.tiles, block.next_multiple_of(S::F32_LANES));
    let of_filters = planes(block, stride);
    let of_products = planes(tiling.tiles, stride);

    let mut transformed = Buffer::new(inputs.div_ceil(block) * POINTS * of_inputs.plane);
    transformed.par_chunks_mut(POINTS * of_inputs.plane).enumerate().for_each(|(index, transformed)| {
        let channels = Channels { of: inputs, first: index * block, count: block.min(inputs - index * block) };
        transform::inputs(simd, tiles(), (input, channels), (transformed, of_inputs));
    });

    let input_rows = strided(tiling.tiles, of_inputs.stride);
    let product_rows = strided(tiling.tiles, stride);
    let adjacent = strided(block, 1);
    let convolve_panel = |columns: &[usize]| {
        let mut weights = Buffer::new(POINTS * of_filters.plane);
        let mut products = Buffer::new(POINTS * of_products.plane);
        let blocks = filters.rows.chunks(9 * block).zip(transformed.chunks(POINTS * of_inputs.plane));
        for (index, (rows, transformed)) in blocks.enumerate() {
            transform_filters(simd, Gathered { rows, columns, ..filters }, &mut weights, of_filters);
            for (point, values) in transformed.chunks(of_inputs.plane).enumerate() {
                let left = Gathered { values, rows: &input_rows, columns: &adjacent[..rows.len() / 9] };
                let right = Rows { values: &weights[point * of_filters.plane..], stride, width: columns.len() };
                let sums = &mut products[point * of_products.plane..];
                gemm(simd, left, right, Target { values: sums, rows: &product_rows, add: index > 0 }, &mut []);
            }
        }
        let mut panel = Buffer::new(pixels * columns.len());
        let channels = Channels { of: columns.len(), first: 0, count: columns.len() };
        transform::outputs(simd, tiles(), (&products, of_products), (&mut panel, channels, 0));
        panel
    };
    let panels: Vec<_> = filters.columns.par_chunks(stride).with_max_len(1).map(convolve_panel).collect();

    let mut output = Buffer::new(pixels * outputs);
    for (pixel, channels) in output.chunks_mut(outputs).enumerate() {
        for (channels, panel) in channels.chunks_mut(stride).zip(&panels) {
            channels.copy_from_slice(&panel[pixel * channels.len()..][..channels.len()]);
        }
    }
    output
}
