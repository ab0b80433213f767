//! The blocks of a frozen transformer encoder.

mod stock;

use std::fmt;

use burn::tensor::{Device, Tensor};

use self::stock::StockBlocks;
use crate::Engine;
use crate::definitions::transformer::{BlockShape, BlockWeights, WeightAndBias};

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
    /// Copies the weights to `device`. The kernels take heads whose size divides 64, and stock operations take any.
    ///
    /// # Panics
    ///
    /// If there is no block, if the heads do not divide the width, or if a weight is not of the size that `shape` gives it.
    #[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
    pub fn new(
        shape: BlockShape,
        blocks: &[BlockWeights],
        outer_norm: WeightAndBias,
        engine: Engine,
        device: &Device,
    ) -> Self {
        assert!(shape.width > 0 && shape.width.is_multiple_of(shape.heads), "the heads do not divide the width");
        let weights_fit = blocks.iter().all(|block| block.fits(shape)) && outer_norm.has_size(shape.width, 1);
        assert!(weights_fit && !blocks.is_empty(), "the weights do not fit the shape");
        #[cfg(feature = "kernels")]
        if let Some(packed) = crate::flex::pack_blocks(engine, shape, blocks, outer_norm, device) {
            return Self { shape, blocks: Blocks::Packed(packed) };
        }
        Self { shape, blocks: Blocks::Stock(StockBlocks::new(shape, blocks, outer_norm, device).into()) }
    }

    /// Turns `[tokens, width]` into `[sequences, width]`, where `lengths` has the number of tokens of each sequence.
    /// Stock operations are fastest if sequences of one length are next to each other.
    ///
    /// # Panics
    ///
    /// If there is no sequence or an empty one, or if the tokens are of another shape or on another device.
    pub fn forward(&self, tokens: Tensor<2>, lengths: &[usize]) -> Tensor<2> {
        assert!(!lengths.is_empty() && !lengths.contains(&0), "there must be sequences, and none may be empty");
        assert_eq!(tokens.dims(), [lengths.iter().sum(), self.shape.width], "the tokens do not fit the lengths");
        match &self.blocks {
            Blocks::Stock(blocks) => blocks.forward(tokens, lengths),
            #[cfg(feature = "kernels")]
            Blocks::Packed(blocks) => crate::flex::run_blocks(blocks, &tokens, lengths),
        }
    }
}

impl fmt::Debug for TransformerBlocks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TransformerBlocks").field("shape", &self.shape).finish_non_exhaustive()
    }
}
