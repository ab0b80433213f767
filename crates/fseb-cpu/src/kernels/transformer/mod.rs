//! The forward pass of a frozen transformer encoder, and the layers that only a trained one has.
//!
//! A batch is cut into groups of whole sequences. Each group goes through all blocks by itself, so its tokens stay in
//! the cache of one core. The layers divide further by [`SLAB`]s of columns, which keeps the cores busy on one sequence.

mod attention;
mod float_product;
mod head;
mod int8_product;
mod int8_tile;
mod linear;
mod norm;
mod slabs;
pub(crate) mod trained_attention;
pub(crate) mod trained_norm;

use pulp::Simd;
use rayon::prelude::*;

use self::attention::Attention;
use self::linear::Linear;
use self::norm::Norm;
use self::slabs::{SLAB, Slabs};
use super::Isa;
use crate::{BlockShape, BlockWeights, NormPlacement, NormWeights, Pooling, RelativeBias};

/// A group takes sequences until it has this many tokens. With fewer, reading the weights would take a share of the time.
const GROUP_TOKENS: usize = 180;

pub(crate) struct PackedBlocks {
    isa: Isa,
    shape: BlockShape,
    blocks: Vec<Block>,
    outer_norm: Norm,
    relative_bias: Option<RelativeBias>,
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
    fn new<S: Simd>(simd: S, shape: BlockShape, weights: BlockWeights, relative_bias: Option<RelativeBias>) -> Self {
        Self {
            attention_norm: Norm::new(weights.attention_norm, shape.epsilon),
            attention: Attention::new(simd, weights.query_key_value, shape.width / shape.heads, relative_bias),
            projection: Linear::new(simd, weights.projection),
            mlp_norm: Norm::new(weights.mlp_norm, shape.epsilon),
            expansion: Linear::new(simd, weights.expansion),
            contraction: Linear::new(simd, weights.contraction),
        }
    }

    fn weights(&self) -> BlockWeights {
        BlockWeights {
            attention_norm: self.attention_norm.weights.clone(),
            query_key_value: self.attention.query_key_value.weights(),
            projection: self.projection.weights(),
            mlp_norm: self.mlp_norm.weights.clone(),
            expansion: self.expansion.weights(),
            contraction: self.contraction.weights(),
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
    /// Begins an encoder, unless a head would straddle two slabs.
    pub(crate) fn new(
        isa: Isa,
        shape: BlockShape,
        outer_norm: NormWeights,
        relative_bias: Option<RelativeBias>,
    ) -> Option<Self> {
        let outer_norm = Norm::new(outer_norm, shape.epsilon);
        let heads_fit = SLAB.is_multiple_of(shape.width / shape.heads);
        heads_fit.then_some(Self { isa, shape, blocks: Vec::new(), outer_norm, relative_bias })
    }

    pub(crate) fn push(&mut self, weights: BlockWeights) {
        let relative_bias = self.relative_bias.clone();
        self.blocks.push(with_simd!(self.isa, |simd| Block::new(simd, self.shape, weights, relative_bias)));
    }

    pub(crate) fn weights(&self) -> Vec<BlockWeights> {
        self.blocks.par_iter().map(Block::weights).collect()
    }

    /// Returns one pooled row for each sequence.
    pub(crate) fn forward(&self, tokens: &[f32], lengths: &[usize]) -> Vec<f32> {
        self.by_group(tokens, lengths, |group| with_simd!(self.isa, |simd| self.pooled(simd, group)))
    }

    /// Returns a row for each token.
    pub(crate) fn hidden_states(&self, tokens: &[f32], lengths: &[usize]) -> Vec<f32> {
        let states = |group: &Group| with_simd!(self.isa, |simd| self.through_blocks(simd, group, false).to_rows());
        self.by_group(tokens, lengths, states)
    }

    fn by_group(&self, tokens: &[f32], lengths: &[usize], run: impl Fn(&Group) -> Vec<f32> + Sync) -> Vec<f32> {
        let groups = groups(tokens, lengths, self.shape.width);
        // Even a single group runs inside the thread pool, where dividing a layer costs no waking of threads.
        let results: Vec<_> = rayon::scope(|_| groups.par_iter().with_max_len(1).map(&run).collect());
        results.concat()
    }

    fn pooled<S: Simd>(&self, simd: S, group: &Group) -> Vec<f32> {
        let BlockShape { norms, pooling, .. } = self.shape;
        let mut tokens = self.through_blocks(simd, group, pooling == Pooling::First);
        if norms == NormPlacement::Before {
            tokens = self.outer_norm.apply(simd, &tokens);
        }
        match pooling {
            Pooling::First if self.blocks.is_empty() => tokens.first_rows(group.lengths).to_rows(),
            Pooling::First => tokens.to_rows(),
            Pooling::Mean => tokens.means(group.lengths),
        }
    }

    /// With `first_only`, the last block keeps just the first token of each sequence.
    fn through_blocks<S: Simd>(&self, simd: S, group: &Group, first_only: bool) -> Slabs {
        let BlockShape { width, norms, .. } = self.shape;
        let mut tokens = Slabs::from_rows(group.tokens, width);
        if norms == NormPlacement::After {
            tokens = self.outer_norm.apply(simd, &tokens);
        }
        for (index, block) in self.blocks.iter().enumerate() {
            let is_last = index + 1 == self.blocks.len();
            tokens = block.forward(simd, tokens, group.lengths, norms, first_only && is_last);
        }
        tokens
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
