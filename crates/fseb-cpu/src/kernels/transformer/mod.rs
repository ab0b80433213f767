//! The forward pass of a transformer encoder.
//!
//! A batch is cut into groups of whole sequences. Each group goes through all blocks by itself, so its tokens stay in
//! the cache of one core. The layers divide further by [`SLAB`]s of columns, which keeps the cores busy on one sequence.

mod attention;
mod linear;
mod norm;
mod slabs;

use pulp::Simd;
use rayon::prelude::*;

use self::attention::Attention;
use self::linear::Linear;
use self::norm::Norm;
use self::slabs::{SLAB, Slabs};
use super::Isa;
use crate::{BlockShape, BlockWeights, NormPlacement, Pooling, WeightAndBias};

/// A group takes sequences until it has this many tokens. With fewer, reading the weights would take a share of the time.
const GROUP_TOKENS: usize = 180;

pub(crate) struct PackedBlocks {
    isa: Isa,
    shape: BlockShape,
    blocks: Vec<Block>,
    outer_norm: Norm,
}

struct Block {
    attention_norm: Norm,
    attention: Attention,
    projection: Linear,
    mlp_norm: Norm,
    expansion: Linear,
    contraction: Linear,
}

/// Some consecutive sequences of a batch.
struct Group<'a> {
    tokens: &'a [f32],
    lengths: &'a [usize],
}

impl Block {
    fn new<S: Simd>(simd: S, shape: BlockShape, weights: &BlockWeights) -> Self {
        Self {
            attention_norm: Norm::new(weights.attention_norm, shape.epsilon),
            attention: Attention::new(simd, weights.query_key_value, shape.width / shape.heads),
            projection: Linear::new(simd, weights.projection),
            mlp_norm: Norm::new(weights.mlp_norm, shape.epsilon),
            expansion: Linear::new(simd, weights.expansion),
            contraction: Linear::new(simd, weights.contraction),
        }
    }

    /// With `first_only`, the result has just the first token of each sequence.
    fn forward<S: Simd>(
        &self,
        simd: S,
        mut tokens: Slabs,
        lengths: &[usize],
        norms: NormPlacement,
        first_only: bool,
    ) -> Slabs {
        let before = |norm: &Norm, tokens: &Slabs| (norms == NormPlacement::Before).then(|| norm.apply(simd, tokens));
        let after =
            |norm: &Norm, tokens| if norms == NormPlacement::After { norm.apply(simd, &tokens) } else { tokens };

        let normalised = before(&self.attention_norm, &tokens);
        let mixed = self.attention.forward(simd, normalised.as_ref().unwrap_or(&tokens), lengths, first_only);
        if first_only {
            tokens = tokens.first_rows(lengths);
        }
        self.projection.add_to(simd, &mixed, &mut tokens);
        let mut tokens = after(&self.attention_norm, tokens);

        let normalised = before(&self.mlp_norm, &tokens);
        let hidden = self.expansion.with_gelu(simd, normalised.as_ref().unwrap_or(&tokens));
        self.contraction.add_to(simd, &hidden, &mut tokens);
        after(&self.mlp_norm, tokens)
    }
}

impl PackedBlocks {
    /// Packs the weights, unless a head would straddle two slabs.
    pub(crate) fn new(isa: Isa, shape: BlockShape, blocks: &[BlockWeights], outer_norm: WeightAndBias) -> Option<Self> {
        SLAB.is_multiple_of(shape.width / shape.heads).then(|| Self {
            isa,
            shape,
            blocks: with_simd!(isa, |simd| blocks.par_iter().map(|block| Block::new(simd, shape, block)).collect()),
            outer_norm: Norm::new(outer_norm, shape.epsilon),
        })
    }

    /// Returns one pooled row for each sequence.
    pub(crate) fn forward(&self, tokens: &[f32], lengths: &[usize]) -> Vec<f32> {
        let groups = groups(tokens, lengths, self.shape.width);
        let encode = |group| with_simd!(self.isa, |simd| self.encode(simd, group));
        // Even a single group runs inside the thread pool, where dividing a layer costs no waking of threads.
        let pooled: Vec<_> = rayon::scope(|_| groups.par_iter().with_max_len(1).map(encode).collect());
        pooled.concat()
    }

    fn encode<S: Simd>(&self, simd: S, group: &Group) -> Vec<f32> {
        let BlockShape { width, norms, pooling, .. } = self.shape;
        let mut tokens = Slabs::from_rows(group.tokens, width);
        if norms == NormPlacement::After {
            tokens = self.outer_norm.apply(simd, &tokens);
        }
        for (index, block) in self.blocks.iter().enumerate() {
            let first_only = pooling == Pooling::First && index + 1 == self.blocks.len();
            tokens = block.forward(simd, tokens, group.lengths, norms, first_only);
        }
        if norms == NormPlacement::Before {
            tokens = self.outer_norm.apply(simd, &tokens);
        }
        match pooling {
            Pooling::First => tokens.means(&vec![1; group.lengths.len()]),
            Pooling::Mean => tokens.means(group.lengths),
        }
    }
}

fn groups<'a>(mut tokens: &'a [f32], mut lengths: &'a [usize], width: usize) -> Vec<Group<'a>> {
    let mut groups = Vec::new();
    while !lengths.is_empty() {
        let mut sequences = 0;
        let mut rows = 0;
        while sequences < lengths.len() && rows < GROUP_TOKENS {
            rows += lengths[sequences];
            sequences += 1;
        }
        groups.push(Group { tokens: &tokens[..rows * width], lengths: &lengths[..sequences] });
        tokens = &tokens[rows * width..];
        lengths = &lengths[sequences..];
    }
    groups
}
