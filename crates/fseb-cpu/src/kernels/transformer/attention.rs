//! Self-attention, fused with the layers that make its queries, keys and values.
//!
//! One task makes a slab of each, and then attends with the heads of that slab while they are in its cache. Scores exist
//! for a few queries at a time. They are laid out as `[key][query]`, so that the softmax sums whole vectors.

use pulp::Simd;

use super::linear::Linear;
use super::slabs::{SLAB, Slabs};
use crate::WeightAndBias;
use crate::kernels::activation::exp;
use crate::kernels::buffer::Buffer;
use crate::kernels::gemm::{Gathered, Rows, Target, gemm, strided};
use crate::kernels::pack::gather;
use crate::kernels::simd::splat;

/// This many queries are scored at once. It is a multiple of a tile's rows, and of every vector's lanes.
const QUERIES: usize = 48;
/// A score counts as at most this far below the highest, since subnormal weights would slow the product down.
const WIDEST_GAP: f32 = 50.0;

pub(super) struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    head_size: usize,
}

/// One head of one sequence. Each slice begins at the head's first value, and has rows of a [`SLAB`].
struct Head<'a> {
    queries: &'a [f32],
    keys: &'a [f32],
    values: &'a [f32],
    query_count: usize,
    key_count: usize,
}

/// The memory and the offsets that all heads of a task use.
struct Workspace {
    transposed_queries: Buffer,
    scores: Buffer,
    slab_rows: Vec<usize>,
    score_rows: Vec<usize>,
    adjacent: Vec<usize>,
    head_size: usize,
}

impl Attention {
    pub(super) fn new<S: Simd>(simd: S, query_key_value: WeightAndBias, head_size: usize) -> Self {
        let [query, key, value] = query_key_value.thirds().map(|layer| Linear::new(simd, layer));
        Self { query, key, value, head_size }
    }

    /// With `first_only`, only the first token of each sequence asks, and has a row in the result.
    pub(super) fn forward<S: Simd>(&self, simd: S, tokens: &Slabs, lengths: &[usize], first_only: bool) -> Slabs {
        let firsts = first_only.then(|| tokens.first_rows(lengths));
        let askers = firsts.as_ref().unwrap_or(tokens);
        let longest = lengths.iter().copied().max().unwrap_or_default();
        let mut mixed = Slabs::new(askers.rows, tokens.width);
        mixed.for_each_slab(|slab, out| {
            let queries = self.query.slab(simd, slab, askers);
            let keys = self.key.slab(simd, slab, tokens);
            let values = self.value.slab(simd, slab, tokens);
            let mut workspace = Workspace::new(longest, self.head_size);
            let mut first_query = 0;
            let mut first_key = 0;
            for &key_count in lengths {
                let query_count = if first_only { 1 } else { key_count };
                for column in (0..SLAB.min(tokens.width - slab * SLAB)).step_by(self.head_size) {
                    let head = Head {
                        queries: &queries[first_query * SLAB + column..],
                        keys: &keys[first_key * SLAB + column..],
                        values: &values[first_key * SLAB + column..],
                        query_count,
                        key_count,
                    };
                    workspace.attend(simd, &head, &mut out[first_query * SLAB + column..]);
                }
                first_query += query_count;
                first_key += key_count;
            }
        });
        mixed
    }
}

impl Workspace {
    fn new(longest: usize, head_size: usize) -> Self {
        // The spare lanes of the last queries are computed too, and must not hold values that are slow to multiply.
        let mut transposed_queries = Buffer::new(head_size * QUERIES);
        transposed_queries.fill(0.0);
        Self {
            transposed_queries,
            scores: Buffer::new(longest * QUERIES),
            slab_rows: strided(longest, SLAB),
            score_rows: strided(longest, QUERIES),
            adjacent: strided(SLAB, 1),
            head_size,
        }
    }

    fn attend<S: Simd>(&mut self, simd: S, head: &Head, out: &mut [f32]) {
        let Self { transposed_queries, scores, slab_rows, score_rows, adjacent, head_size } = self;
        let of_head = &adjacent[..*head_size];
        let score_rows = &score_rows[..head.key_count];
        let keys = Gathered { values: head.keys, rows: &slab_rows[..head.key_count], columns: of_head };
        let values = Rows { values: head.values, stride: SLAB, width: *head_size };
        for query_rows in slab_rows[..head.query_count].chunks(QUERIES) {
            let width = query_rows.len().next_multiple_of(S::F32_LANES);
            gather(Gathered { values: head.queries, rows: of_head, columns: query_rows }, transposed_queries, QUERIES);
            let queries = Rows { values: transposed_queries, stride: QUERIES, width };
            gemm(simd, keys, queries, Target { values: scores, rows: score_rows, add: false }, &mut []);

            let sums = exponentiate(simd, &mut scores[..head.key_count * QUERIES], width, *head_size);
            let weights = Gathered { values: scores, rows: &adjacent[..query_rows.len()], columns: score_rows };
            gemm(simd, weights, values, Target { values: out, rows: query_rows, add: false }, &mut []);
            for (&row, sum) in query_rows.iter().zip(sums) {
                let share = sum.recip();
                out[row..][..*head_size].iter_mut().for_each(|value| *value *= share);
            }
        }
    }
}

/// Turns the scores of `width` queries into the numerators of their softmax, and returns the denominators.
fn exponentiate<S: Simd>(simd: S, scores: &mut [f32], width: usize, head_size: usize) -> [f32; QUERIES] {
    let scale = (head_size as f32).sqrt().recip();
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
