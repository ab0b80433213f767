//! The attention of one head within one sequence, forward and backward.
//!
//! Scores exist for a few queries at a time, and the backward pass computes them again. They are laid out as `[key][query]`,
//! so that the softmax sums whole vectors.

use std::ops::Range;

use pulp::Simd;

use crate::RelativeBias;
use crate::kernels::activation::exp;
use crate::kernels::buffer::Buffer;
use crate::kernels::gemm::{Gathered, Rows, Target, gemm, strided};
use crate::kernels::pack::gather;
use crate::kernels::simd::splat;

/// This many queries are scored at once. It is a multiple of a tile's rows, and of every vector's lanes.
const QUERIES: usize = 48;
/// A score counts as at most this far below the highest, since subnormal weights would slow the product down.
const WIDEST_GAP: f32 = 50.0;

/// One head of one sequence. Each slice begins at the head's first value.
pub(super) struct Head<'a> {
    /// Its place among the heads.
    pub number: usize,
    pub queries: &'a [f32],
    pub keys: &'a [f32],
    pub values: &'a [f32],
    pub query_count: usize,
    pub key_count: usize,
}

/// What all heads of a layer have in common.
#[derive(Clone, Copy)]
pub(super) struct HeadLayout<'a> {
    pub head_size: usize,
    /// The distance between two tokens in the queries, the keys and the values, and in their gradients.
    pub input_stride: usize,
    /// The same for the output.
    pub output_stride: usize,
    pub relative_bias: Option<&'a RelativeBias>,
}

/// The memory and the offsets that all heads of a task use.
pub(super) struct Workspace<'a> {
    layout: HeadLayout<'a>,
    transposed: Buffer,
    scores: Buffer,
    input_rows: Vec<usize>,
    output_rows: Vec<usize>,
    score_rows: Vec<usize>,
    adjacent: Vec<usize>,
}

impl HeadLayout<'_> {
    /// The factor on the product of a query and a key.
    fn scale(self) -> f32 {
        (self.head_size as f32).sqrt().recip()
    }
}

impl<'a> Workspace<'a> {
    pub(super) fn new(layout: HeadLayout<'a>, longest: usize) -> Self {
        // The spare lanes of the last queries are computed too, and must not hold values that are slow to multiply.
        let mut transposed = Buffer::new(layout.head_size * QUERIES);
        transposed.fill(0.0);
        Self {
            layout,
            transposed,
            scores: Buffer::new(longest * QUERIES),
            input_rows: strided(longest, layout.input_stride),
            output_rows: strided(longest, layout.output_stride),
            score_rows: strided(longest, QUERIES),
            adjacent: strided(layout.head_size.max(QUERIES), 1),
        }
    }

    /// Writes the mixture of the values for each query to `out`.
    pub(super) fn attend<S: Simd>(&mut self, simd: S, head: &Head, out: &mut [f32]) {
        let HeadLayout { head_size, input_stride, .. } = self.layout;
        let values = Rows { values: head.values, stride: input_stride, width: head_size };
        for queries in runs_of_queries(head) {
            let sums = self.score(simd, head, queries.clone());
            let rows = &self.output_rows[queries];
            let columns = &self.score_rows[..head.key_count];
            let weights = Gathered { values: &self.scores, rows: &self.adjacent[..rows.len()], columns };
            gemm(simd, weights, values, Target { values: out, rows, add: false }, &mut []);
            for (&row, sum) in rows.iter().zip(sums) {
                let share = sum.recip();
                out[row..][..head_size].iter_mut().for_each(|value| *value *= share);
            }
        }
    }

    /// Writes the gradients of the queries, the keys and the values, which begin at these three `starts` of `out`.
    pub(super) fn pass_back<S: Simd>(
        &mut self,
        simd: S,
        head: &Head,
        gradient: &[f32],
        out: &mut [f32],
        [of_queries, of_keys, of_values]: [usize; 3],
    ) {
        let HeadLayout { head_size, input_stride, output_stride, .. } = self.layout;
        let mut slopes = Buffer::new(head.key_count * QUERIES);
        for queries in runs_of_queries(head) {
            let sums = self.score(simd, head, queries.clone());
            let width = queries.len().next_multiple_of(S::F32_LANES);
            let of_head = &self.adjacent[..head_size];
            let of_run = &self.adjacent[..queries.len()];
            let key_rows = &self.input_rows[..head.key_count];
            let score_rows = &self.score_rows[..head.key_count];

            // The slope in a weight is the product of its value and the gradient of its query's output.
            let columns = &self.output_rows[queries.clone()];
            gather(Gathered { values: gradient, rows: of_head, columns }, &mut self.transposed, QUERIES);
            let values = Gathered { values: head.values, rows: key_rows, columns: of_head };
            let transposed = Rows { values: &self.transposed, stride: QUERIES, width };
            gemm(simd, values, transposed, Target { values: &mut slopes, rows: score_rows, add: false }, &mut []);
            pass_through_softmax(simd, &mut self.scores, &sums, &mut slopes, width, self.layout.scale());

            let add = queries.start > 0;
            let weights = Gathered { values: &self.scores, rows: score_rows, columns: of_run };
            let right =
                Rows { values: &gradient[queries.start * output_stride..], stride: output_stride, width: head_size };
            gemm(simd, weights, right, Target { values: &mut out[of_values..], rows: key_rows, add }, &mut []);

            let by_key = Gathered { values: &slopes, rows: score_rows, columns: of_run };
            let right =
                Rows { values: &head.queries[queries.start * input_stride..], stride: input_stride, width: head_size };
            gemm(simd, by_key, right, Target { values: &mut out[of_keys..], rows: key_rows, add }, &mut []);

            let by_query = Gathered { values: &slopes, rows: of_run, columns: score_rows };
            let right = Rows { values: head.keys, stride: input_stride, width: head_size };
            let rows = &self.input_rows[queries];
            gemm(simd, by_query, right, Target { values: &mut out[of_queries..], rows, add: false }, &mut []);
        }
    }

    /// Leaves the numerators of the softmax of these queries in `scores`, and returns the denominators.
    fn score<S: Simd>(&mut self, simd: S, head: &Head, queries: Range<usize>) -> [f32; QUERIES] {
        let Self { layout, transposed, scores, input_rows, score_rows, adjacent, .. } = self;
        let of_head = &adjacent[..layout.head_size];
        let width = queries.len().next_multiple_of(S::F32_LANES);
        let scores = &mut scores[..head.key_count * QUERIES];
        let columns = &input_rows[queries.clone()];
        gather(Gathered { values: head.queries, rows: of_head, columns }, transposed, QUERIES);
        let keys = Gathered { values: head.keys, rows: &input_rows[..head.key_count], columns: of_head };
        let target = Target { values: scores, rows: &score_rows[..head.key_count], add: false };
        gemm(simd, keys, Rows { values: transposed, stride: QUERIES, width }, target, &mut []);

        if let Some(bias) = layout.relative_bias {
            // The scores are not yet scaled.
            let factor = layout.scale().recip();
            for (key, scores) in scores.chunks_mut(QUERIES).enumerate() {
                for (score, query) in scores.iter_mut().zip(queries.clone()) {
                    *score += factor * bias.between(head.number, query, key);
                }
            }
        }
        exponentiate(simd, scores, width, layout.scale())
    }
}

fn runs_of_queries(head: &Head) -> impl Iterator<Item = Range<usize>> + use<> {
    let count = head.query_count;
    (0..count).step_by(QUERIES).map(move |first| first..count.min(first + QUERIES))
}

/// Turns the scores of `width` queries into the numerators of their softmax, and returns the denominators.
fn exponentiate<S: Simd>(simd: S, scores: &mut [f32], width: usize, scale: f32) -> [f32; QUERIES] {
    let keys = scores.len() / QUERIES;
    vectorized!(simd, {
        let mut sums = [0.0; QUERIES];
        let floor = splat(simd, -WIDEST_GAP);
        for_lanes!(lanes in (simd, width) {
            let mut highest = lanes.load(scores);
            for key in 1..keys {
                highest.1 = simd.max_f32s(highest.1, lanes.at(key * QUERIES).load(scores).1);
            }
            let mut sum = splat(simd, 0.0);
            for key in 0..keys {
                let at = lanes.at(key * QUERIES);
                let gap = (at.load(scores) - highest) * scale;
                let numerator = exp(floor.if_above(gap, floor, gap));
                at.store(scores, numerator);
                sum = sum + numerator;
            }
            lanes.store(&mut sums, sum);
        });
        sums
    })
}

/// Turns numerators into weights, and the slopes in those weights into the slopes in the products of queries and keys.
fn pass_through_softmax<S: Simd>(
    simd: S,
    numerators: &mut [f32],
    sums: &[f32; QUERIES],
    slopes: &mut [f32],
    width: usize,
    scale: f32,
) {
    let keys = slopes.len() / QUERIES;
    vectorized!(simd, {
        for_lanes!(lanes in (simd, width) {
            let share = splat(simd, 1.0) / lanes.load(sums);
            let mut mean_slope = splat(simd, 0.0);
            for key in 0..keys {
                let at = lanes.at(key * QUERIES);
                let weight = at.load(numerators) * share;
                at.store(numerators, weight);
                mean_slope = weight.mul_add(at.load(slopes), mean_slope);
            }
            for key in 0..keys {
                let at = lanes.at(key * QUERIES);
                at.store(slopes, (at.load(slopes) - mean_slope) * scale * at.load(numerators));
            }
        });
    });
}
