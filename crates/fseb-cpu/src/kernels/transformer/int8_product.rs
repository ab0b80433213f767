//! The product of tokens and weights in int8.
//!
//! An input is `lowest + step·byte`, with a `lowest` and a `step` for each token. A weight is `scale·value`, with a `scale`
//! for each output. So an output is `step·scale·Σ byte·value + lowest·scale·Σ value`, and only the first sum takes any time.

use pulp::Simd;
use rayon::prelude::*;

use super::int8_tile::{GROUP, Instructions, ROWS, Sums, WeightGroup};
use super::slabs::{Row, SLAB, Slabs};
use crate::kernels::buffer::Buffer;
use crate::kernels::simd::splat;

pub(super) struct Int8Weights {
    instructions: Instructions,
    /// These are bytes in the order `[slab of outputs][group of inputs][output][input]`. Spare ones are 0.
    values: Buffer,
    inputs: usize,
    pub scales: Vec<Row>,
    /// The sum of the weights of each output.
    totals: Vec<Row>,
}

/// Tokens whose values are rounded to bytes.
pub(super) struct RoundedRows {
    /// These are bytes, row by row. Arbitrary rows follow, so that the last tile is whole.
    values: Buffer,
    /// The number of groups of a row.
    groups: usize,
    /// The `lowest` and the `step` of each row.
    ranges: Vec<[f32; 2]>,
}

impl RoundedRows {
    pub(super) fn new<S: Simd>(simd: S, input: &Slabs) -> Self {
        /// Adding this rounds a small number to a whole one, which is left in the low bits.
        const ROUND: f32 = 12_582_912.0;
        let slabs = input.width.div_ceil(SLAB);
        let groups = slabs * SLAB / GROUP;
        let mut values = Buffer::new((input.rows + ROWS) * groups);
        let mut ranges = vec![[0.0; 2]; input.rows];
        let (from, _) = input.values.as_chunks::<SLAB>();
        let (to, _) = bytemuck::cast_slice_mut::<_, u8>(&mut values).as_chunks_mut::<SLAB>();
        let of_rows = &mut ranges[..];
        vectorized!(simd, {
            for row in 0..input.rows {
                let mut low = splat(simd, 0.0).1;
                let mut high = low;
                for slab in 0..slabs {
                    for_lanes!(lanes in (simd, SLAB) {
                        let vector = lanes.load(&from[slab * input.rows + row]).1;
                        low = simd.min_f32s(low, vector);
                        high = simd.max_f32s(high, vector);
                    });
                }
                let lowest = simd.reduce_min_f32s(low);
                let step = ((simd.reduce_max_f32s(high) - lowest) / 255.0).max(1e-30);
                of_rows[row] = [lowest, step];

                let steps_a_unit = step.recip();
                for slab in 0..slabs {
                    let floats = &from[slab * input.rows + row];
                    let bytes = &mut to[row * slabs + slab];
                    for column in 0..SLAB {
                        bytes[column] = ((floats[column] - lowest) * steps_a_unit + ROUND).to_bits() as u8;
                    }
                }
            }
        });
        Self { values, groups, ranges }
    }

    pub(super) fn rows(&self) -> usize {
        self.ranges.len()
    }
}

impl Int8Weights {
    /// Packs the rows of each slab of outputs, which have these scales.
    pub(super) fn new<S: Simd>(slabs: &[&[i8]], scales: &[&[f32]], inputs: usize) -> Self {
        let groups = inputs.div_ceil(GROUP);
        let mut values = Buffer::lasting(slabs.len() * groups * SLAB);
        let (packed, _) = bytemuck::cast_slice_mut::<_, [i8; GROUP]>(&mut values).as_chunks_mut::<SLAB>();
        let of_slabs = packed.par_chunks_mut(groups).zip(slabs).zip(scales).map(|((packed, rows), scales)| {
            let mut padded_scales = [0.0; SLAB];
            let mut totals = [0.0; SLAB];
            for (output, row) in rows.chunks(inputs).enumerate() {
                for (group, values) in packed.iter_mut().zip(row.chunks(GROUP)) {
                    group[output][..values.len()].copy_from_slice(values);
                }
                padded_scales[output] = scales[output];
                totals[output] = scales[output] * row.iter().map(|&value| i32::from(value)).sum::<i32>() as f32;
            }
            (padded_scales, totals)
        });
        let (scales, totals) = of_slabs.unzip();
        Self { instructions: Instructions::beside::<S>(), values, inputs, scales, totals }
    }

    /// The values of one output of a slab.
    pub(super) fn row(&self, slab: usize, output: usize) -> impl Iterator<Item = i8> {
        self.of_slab(slab).iter().flat_map(move |group| group[output]).take(self.inputs)
    }

    fn of_slab(&self, slab: usize) -> &[WeightGroup] {
        let groups = self.inputs.div_ceil(GROUP);
        let (packed, _) = bytemuck::cast_slice::<_, [i8; GROUP]>(&self.values).as_chunks();
        &packed[slab * groups..][..groups]
    }

    /// Adds the product of some rows of `input` and one slab of the weights to `sums`.
    pub(super) fn multiply<S: Simd>(
        &self,
        simd: S,
        slab: usize,
        input: &RoundedRows,
        first_row: usize,
        sums: &mut [Row],
    ) {
        let weights = self.of_slab(slab);
        let scales = &self.scales[slab];
        let totals = &self.totals[slab];
        let bytes: &[[u8; GROUP]] = bytemuck::cast_slice(&input.values);
        let mut products: Sums = [[0; SLAB]; ROWS];
        for (tile, sums) in sums.chunks_mut(ROWS).enumerate() {
            let first_row = first_row + tile * ROWS;
            let rows = std::array::from_fn(|row| &bytes[(first_row + row) * input.groups..][..weights.len()]);
            self.instructions.multiply(rows, weights, &mut products);

            let products = &products;
            vectorized!(simd, {
                for row in 0..sums.len() {
                    let [lowest, step] = input.ranges[first_row + row];
                    let (products, mut new_sums) = (&products[row], sums[row]);
                    for column in 0..SLAB {
                        new_sums[column] += step * scales[column] * products[column] as f32 + lowest * totals[column];
                    }
                    sums[row] = new_sums;
                }
            });
        }
    }
}
