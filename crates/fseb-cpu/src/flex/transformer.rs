//! A transformer's packed blocks, on Flex's tensors.

use burn::backend::Flex;
use burn::tensor::{Device, Shape, Tensor};

use super::storage::Values;
use crate::kernels::Isa;
use crate::kernels::transformer::PackedBlocks;
use crate::{BlockShape, BlockWeights, Engine, WeightAndBias};

pub(crate) fn pack_blocks(
    engine: Engine,
    shape: BlockShape,
    blocks: &[BlockWeights],
    outer_norm: WeightAndBias,
    device: &Device,
) -> Option<PackedBlocks> {
    // Only a tensor can tell whether its device is one whose memory the kernels can read.
    Values::of(&Tensor::<1>::zeros([1], device))?;
    PackedBlocks::new(Isa::of(engine)?, shape, blocks, outer_norm)
}

pub(crate) fn run_blocks(blocks: &PackedBlocks, tokens: &Tensor<2>, lengths: &[usize]) -> Tensor<2> {
    let [_, width] = tokens.dims();
    let values = Values::of(tokens).expect("the tokens are on the device of the blocks");
    let pooled = Values::from_slice(&blocks.forward(&values, lengths), Shape::new([lengths.len(), width]));
    Tensor::from_primitive::<Flex>(pooled.into_primitive())
}
