//! The self-attention of a frozen block, fused with the layer that makes its queries, keys and values.
//!
//! One task makes a slab of each, and then attends with the heads of that slab while they are in its cache.

use pulp::Simd;

use super::head::{Head, HeadLayout, Workspace};
use super::linear::Linear;
use super::slabs::{SLAB, Slabs};
use crate::{LinearWeights, RelativeBias};

pub(super) struct Attention {
    /// Its three parts make the queries, the keys and the values.
    pub query_key_value: Linear,
    head_size: usize,
    relative_bias: Option<RelativeBias>,
}

impl Attention {
    pub(super) fn new<S: Simd>(
        simd: S,
        query_key_value: LinearWeights,
        head_size: usize,
        relative_bias: Option<RelativeBias>,
    ) -> Self {
        Self { query_key_value: Linear::in_parts(simd, query_key_value, 3), head_size, relative_bias }
    }

    /// With `first_only`, only the first token of each sequence asks, and has a row in the result.
    pub(super) fn forward<S: Simd>(&self, simd: S, tokens: &Slabs, lengths: &[usize], first_only: bool) -> Slabs {
        let Self { query_key_value: layer, head_size, relative_bias } = self;
        let relative_bias = relative_bias.as_ref();
        let layout = HeadLayout { head_size: *head_size, input_stride: SLAB, output_stride: SLAB, relative_bias };
        let longest = lengths.iter().copied().max().unwrap_or_default();
        let slabs = tokens.width.div_ceil(SLAB);

        let firsts = first_only.then(|| tokens.first_rows(lengths));
        let of_firsts = firsts.as_ref().map(|firsts| layer.prepare(simd, firsts));
        let of_all = layer.prepare(simd, tokens);
        let mut mixed = Slabs::new(firsts.as_ref().unwrap_or(tokens).rows, tokens.width);
        mixed.for_each_slab(|slab, out| {
            let queries = layer.slab(simd, slab, of_firsts.as_ref().unwrap_or(&of_all));
            let keys = layer.slab(simd, slabs + slab, &of_all);
            let values = layer.slab(simd, 2 * slabs + slab, &of_all);
            let mut workspace = Workspace::new(layout, longest);
            let mut first_query = 0;
            let mut first_key = 0;
            for &key_count in lengths {
                let query_count = if first_only { 1 } else { key_count };
                for column in (0..SLAB.min(tokens.width - slab * SLAB)).step_by(*head_size) {
                    let head = Head {
                        number: (slab * SLAB + column) / head_size,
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
