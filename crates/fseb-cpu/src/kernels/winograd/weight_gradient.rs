//! The filters' gradient, `Gᵀ[Σ_tiles (Bᵀ d B) ⊙ (A y Aᵀ)]G` for the output's gradient `y`.

use pulp::Simd;
use rayon::prelude::*;

use super::transform::{self, Channels, Planes};
use super::{POINTS, Tiling, plane};
use crate::kernels::buffer::Buffer;
use crate::kernels::gemm::{Gathered, Rows, Target, gemm, strided};
use crate::kernels::pack::sum_groups;
use crate::kernels::product::{Product, TASKS};

/// The most channels, on either side, in one task. A task transforms its own tiles, so smaller blocks repeat more
/// of that, while the sums of larger ones fall out of the cache.
const CHANNEL_BLOCK: usize = 128;

/// The tiles that are transformed and summed at once.
const TILES_AT_ONCE: usize = 64;

/// The fewest tiles that repay a group its own sums.
const GROUP_TILES: usize = 256;

/// Each task sums one group of tiles for one block of inputs and one of outputs.
pub(in crate::kernels) fn weight_gradient<S: Simd>(
    simd: S,
    product: &Product,
    tiling: Tiling,
    gradient: &[f32],
    input: &[f32],
) -> Buffer {
    let Product { inputs, outputs, .. } = *product;
    let [rows, stride] =
        [inputs, outputs].map(|n| n.div_ceil(n.div_ceil(CHANNEL_BLOCK)).next_multiple_of(S::F32_LANES));
    let (row_blocks, column_blocks) = (inputs.div_ceil(rows), outputs.div_ceil(stride));
    let blocks = row_blocks * column_blocks;
    let group_tiles = tiling.tiles.div_ceil(TASKS.div_ceil(blocks).min(tiling.tiles.div_ceil(GROUP_TILES)));
    let groups = tiling.tiles.div_ceil(group_tiles);

    let step = group_tiles.div_ceil(group_tiles.div_ceil(TILES_AT_ONCE));
    let planes = |rows, stride| Planes { plane: plane(rows * stride), stride };
    let (left_planes, right_planes, sum_planes) = (planes(step, rows), planes(step, stride), planes(rows, stride));
    let (left_rows, left_columns, sum_rows) = (strided(rows, 1), strided(step, rows), strided(rows, stride));

    let block_len = rows * 9 * stride;
    let mut partial = Buffer::new(groups * blocks * block_len);
    partial.par_chunks_mut(block_len).with_max_len(1).enumerate().for_each(|(task, out)| {
        let block = |of: usize, first, size: usize| Channels { of, first, count: size.min(of - first) };
        let from = block(inputs, task % blocks / column_blocks * rows, rows);
        let to = block(outputs, task % column_blocks * stride, stride);
        let (first, end) = (task / blocks * group_tiles, tiling.tiles.min((task / blocks + 1) * group_tiles));

        let [mut left, mut right, mut sums] =
            [left_planes, right_planes, sum_planes].map(|planes| Buffer::new(POINTS * planes.plane));
        for start in (first..end).step_by(step) {
            let tiles = start..end.min(start + step);
            transform::inputs(simd, (tiling, tiles.clone()), (input, from), (&mut left, left_planes));
            transform::output_gradients(simd, (tiling, tiles.clone()), (gradient, to), (&mut right, right_planes));
            for point in 0..POINTS {
                let values = &left[point * left_planes.plane..];
                let left = Gathered { values, rows: &left_rows[..from.count], columns: &left_columns[..tiles.len()] };
                let right = Rows { values: &right[point * right_planes.plane..], stride, width: to.count };
                let (values, rows) = (&mut sums[point * sum_planes.plane..], &sum_rows[..from.count]);
                gemm(simd, left, right, Target { values, rows, add: start > first }, &mut []);
            }
        }
        transform::filter_gradients(simd, (&sums, sum_planes), to.count, &mut out[..from.count * 9 * stride]);
    });

    let by_output: Vec<_> = (0..outputs).map(|output| output / stride * block_len + output % stride).collect();
    let by_input = (0..9 * inputs).map(|tap| tap / (9 * rows) * column_blocks * block_len + tap % (9 * rows) * stride);
    sum_groups(partial, groups, &by_output, &by_input.collect::<Vec<_>>())
}
