//! The blocks of a frozen transformer encoder.

use std::fmt;

use burn::tensor::{Device, Tensor};

use super::stock::StockBlocks;
use crate::{BlockShape, BlockWeights, Engine, NormWeights, RelativeBias};

/// The blocks of a transformer encoder, for inference alone. For the kernels, its weights are packed once.
///
/// The sequences of a batch lie one after another, so no work is spent on padding. With the kernels, a sequence gives
/// the same bits in any batch.
pub struct TransformerBlocks {
    shape: BlockShape,
    blocks: Blocks,
}

enum Blocks {
    Stock(Box<StockBlocks>),
    #[cfg(feature = "kernels")]
    Packed(crate::kernels::transformer::PackedBlocks),
}

impl TransformerBlocks {
    /// Begins an encoder on `device`, as yet without blocks. The kernels take heads whose size divides 64, and stock operations
    /// take any.
    ///
    /// # Panics
    ///
    /// If the heads do not divide the width, or if the norm or the bias is not of the size that `shape` gives it.
    #[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
    pub fn new(
        shape: BlockShape,
        outer_norm: NormWeights,
        relative_bias: Option<RelativeBias>,
        engine: Engine,
        device: &Device,
    ) -> Self {
        assert!(shape.width > 0 && shape.width.is_multiple_of(shape.heads), "the heads do not divide the width");
        let bias_fits = relative_bias.iter().all(|bias| bias.fits(shape.heads));
        assert!(bias_fits && outer_norm.has_size(shape.width), "the weights do not fit the shape");
        #[cfg(feature = "kernels")]
        if let Some(packed) = crate::flex::packed_blocks(engine, shape, &outer_norm, &relative_bias, device) {
            return Self { shape, blocks: Blocks::Packed(packed) };
        }
        Self { shape, blocks: Blocks::Stock(StockBlocks::new(shape, &outer_norm, relative_bias, device).into()) }
    }

    /// Adds a block after the others. Blocks come one at a time so that no more than one is ever held twice.
    ///
    /// # Panics
    ///
    /// If a weight is not of the size that the shape gives it.
    pub fn push(&mut self, block: BlockWeights) {
        assert!(block.fits(self.shape), "the weights do not fit the shape");
        match &mut self.blocks {
            Blocks::Stock(blocks) => blocks.push(block),
            #[cfg(feature = "kernels")]
            Blocks::Packed(blocks) => blocks.push(block),
        }
    }

    /// A copy of the weights of each block, exactly as they were given.
    pub fn weights(&self) -> Vec<BlockWeights> {
        match &self.blocks {
            Blocks::Stock(blocks) => blocks.weights(),
            #[cfg(feature = "kernels")]
            Blocks::Packed(blocks) => blocks.weights(),
        }
    }

    /// Turns `[tokens, width]` into `[sequences, width]`, where `lengths` has the number of tokens of each sequence.
    /// Stock operations are fastest if sequences of one length are next to each other.
    ///
    /// # Panics
    ///
    /// If there is no sequence or an empty one, or if the tokens are of another shape or on another device.
    pub fn forward(&self, tokens: Tensor<2>, lengths: &[usize]) -> Tensor<2> {
        self.check(&tokens, lengths);
        match &self.blocks {
            Blocks::Stock(blocks) => blocks.forward(tokens, lengths),
            #[cfg(feature = "kernels")]
            Blocks::Packed(blocks) => crate::flex::on_host(&tokens, |tokens| blocks.forward(tokens, lengths)),
        }
    }

    /// Returns `[tokens, width]` as the last block leaves them, for further blocks to take.
    ///
    /// # Panics
    ///
    /// As [`forward`](Self::forward) does.
    pub fn hidden_states(&self, tokens: Tensor<2>, lengths: &[usize]) -> Tensor<2> {
        self.check(&tokens, lengths);
        match &self.blocks {
            Blocks::Stock(blocks) => blocks.hidden_states(tokens, lengths),
            #[cfg(feature = "kernels")]
            Blocks::Packed(blocks) => crate::flex::on_host(&tokens, |tokens| blocks.hidden_states(tokens, lengths)),
        }
    }

    fn check(&self, tokens: &Tensor<2>, lengths: &[usize]) {
        assert!(!lengths.is_empty() && !lengths.contains(&0), "there must be sequences, and none may be empty");
        assert_eq!(tokens.dims(), [lengths.iter().sum(), self.shape.width], "the tokens do not fit the lengths");
    }
}

impl fmt::Debug for TransformerBlocks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TransformerBlocks").field("shape", &self.shape).finish_non_exhaustive()
    }
}
