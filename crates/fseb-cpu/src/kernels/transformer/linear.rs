//! A frozen linear layer, in `f32` or in int8, whose weights are packed once.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::float_product::FloatWeights;
use super::int8_product::{Int8Weights, RoundedRows};
use super::slabs::{Row, SLAB, Slabs};
use crate::kernels::activation::store_activated;
use crate::kernels::buffer::Buffer;
use crate::kernels::gemm::TILE_ROWS;
use crate::{Activation, LinearWeights, Matrix};

/// A task has at most this many rows, so that its inputs and its sums stay in the second cache.
const TASK_ROWS: usize = 42 * TILE_ROWS;

pub(super) struct Linear {
    weights: Packed,
    bias: Vec<Row>,
    /// The outputs that each slab has.
    slabs: Vec<Range<usize>>,
}

enum Packed {
    Float(FloatWeights),
    Int8(Int8Weights),
}

/// A layer's weights, beside some tokens in the form that they take.
pub(super) enum Operands<'a> {
    Float(&'a FloatWeights, &'a Slabs),
    Int8(&'a Int8Weights, RoundedRows),
}

impl Linear {
    pub(super) fn new<S: Simd>(simd: S, weights: LinearWeights) -> Self {
        Self::in_parts(simd, weights, 1)
    }

    /// Divides the outputs into equal `parts`, each of which begins a new slab.
    pub(super) fn in_parts<S: Simd>(_: S, LinearWeights { weight, bias }: LinearWeights, parts: usize) -> Self {
        let part = bias.len() / parts;
        let mut slabs = Vec::new();
        for end in (1..=parts).map(|number| number * part) {
            slabs.extend((end - part..end).step_by(SLAB).map(|first| first..end.min(first + SLAB)));
        }
        let weights = match &weight {
            Matrix::Float(values) => {
                let inputs = values.len() / bias.len();
                Packed::Float(FloatWeights::new::<S>(&cut(values, inputs, &slabs), inputs))
            }
            Matrix::Int8 { values, scales } => {
                let inputs = values.len() / bias.len();
                Packed::Int8(Int8Weights::new::<S>(&cut(values, inputs, &slabs), &cut(scales, 1, &slabs), inputs))
            }
        };
        let padded = |values: &[f32]| std::array::from_fn(|output| values.get(output).copied().unwrap_or(0.0));
        Self { weights, bias: cut(&bias, 1, &slabs).into_iter().map(padded).collect(), slabs }
    }

    /// Unpacks the weights.
    pub(super) fn weights(&self) -> LinearWeights {
        let of_slab = |(slab, outputs): (usize, &Range<usize>)| (0..outputs.len()).map(move |output| (slab, output));
        let outputs = || self.slabs.iter().enumerate().flat_map(of_slab);
        let weight = match &self.weights {
            Packed::Float(weights) => {
                Matrix::Float(outputs().flat_map(|(slab, output)| weights.row(slab, output)).collect())
            }
            Packed::Int8(weights) => Matrix::Int8 {
                values: outputs().flat_map(|(slab, output)| weights.row(slab, output)).collect(),
                scales: outputs().map(|(slab, output)| weights.scales[slab][output]).collect(),
            },
        };
        LinearWeights { weight, bias: outputs().map(|(slab, output)| self.bias[slab][output]).collect() }
    }

    /// Brings tokens into the form that this layer multiplies.
    pub(super) fn prepare<'a, S: Simd>(&'a self, simd: S, input: &'a Slabs) -> Operands<'a> {
        match &self.weights {
            Packed::Float(weights) => Operands::Float(weights, input),
            Packed::Int8(weights) => Operands::Int8(weights, RoundedRows::new(simd, input)),
        }
    }

    /// Adds the layer's outputs to `sums`.
    pub(super) fn add_to<S: Simd>(&self, simd: S, input: &Slabs, sums: &mut Slabs) {
        let operands = self.prepare(simd, input);
        sums.for_each_slab(|slab, sums| {
            for_each_task(sums, |first_row, sums| {
                for row in &mut *sums {
                    row.iter_mut().zip(&self.bias[slab]).for_each(|(sum, bias)| *sum += bias);
                }
                operands.multiply(simd, slab, first_row, sums);
            });
        });
    }

    /// Returns the GELU of the layer's outputs.
    pub(super) fn with_gelu<S: Simd>(&self, simd: S, input: &Slabs) -> Slabs {
        let operands = self.prepare(simd, input);
        let mut output = Slabs::new(input.rows, self.slabs.last().map_or(0, |outputs| outputs.end));
        output.for_each_slab(|slab, out| {
            for_each_task(out, |first_row, out| {
                self.write(simd, slab, &operands, first_row, out);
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
    pub(super) fn slab<S: Simd>(&self, simd: S, slab: usize, operands: &Operands) -> Buffer {
        let mut output = Buffer::new(operands.rows() * SLAB);
        for_each_task(&mut output, |first_row, out| self.write(simd, slab, operands, first_row, out));
        output
    }

    fn write<S: Simd>(&self, simd: S, slab: usize, operands: &Operands, first_row: usize, out: &mut [Row]) {
        out.fill(self.bias[slab]);
        operands.multiply(simd, slab, first_row, out);
    }
}

impl Operands<'_> {
    fn rows(&self) -> usize {
        match self {
            Self::Float(_, input) => input.rows,
            Self::Int8(_, input) => input.rows(),
        }
    }

    /// Adds the product of some of the tokens and one slab of the weights to `sums`.
    fn multiply<S: Simd>(&self, simd: S, slab: usize, first_row: usize, sums: &mut [Row]) {
        match self {
            Self::Float(weights, input) => weights.multiply(simd, slab, input, first_row, sums),
            Self::Int8(weights, input) => weights.multiply(simd, slab, input, first_row, sums),
        }
    }
}

/// Cuts a matrix, whose rows have `width` values, into these ranges of rows.
fn cut<'a, T>(values: &'a [T], width: usize, ranges: &[Range<usize>]) -> Vec<&'a [T]> {
    ranges.iter().map(|rows| &values[rows.start * width..rows.end * width]).collect()
}

/// Cuts a slab into tasks of whole rows. `task` is also given the index of its first row.
fn for_each_task(slab: &mut [f32], task: impl Fn(usize, &mut [Row]) + Sync) {
    let (rows, _) = slab.as_chunks_mut();
    let count = rows.len().div_ceil(rows.len().div_ceil(TASK_ROWS));
    rows.par_chunks_mut(count).enumerate().for_each(|(index, rows)| task(index * count, rows));
}
