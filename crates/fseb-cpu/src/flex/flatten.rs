//! Flattening images channel by channel, as one node of Burn's autodiff graph.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::{Autodiff, Flex};
use burn::tensor::{Shape, Tensor};
use rayon::prelude::*;

use super::storage::Values;
use crate::Engine;
use crate::kernels::Isa;
use crate::kernels::buffer::Buffer;

pub(crate) fn flatten(engine: Engine, images: &Tensor<4>) -> Option<Tensor<2>> {
    Isa::of(engine)?;
    let dims @ [count, height, width, channels] = images.dims();
    let pixels = height * width;
    let flat = |images: Values| transposed(&images, [pixels, channels], [count, channels * pixels].into());
    if !images.is_autodiff() {
        return Some(Tensor::from_primitive::<Flex>(flat(Values::of(images)?).into_primitive()));
    }
    let (images, parent) = images.clone().try_into_primitive::<Autodiff<Flex>>().ok()?.into_parts();
    let rows = flat(Values::new(images)?).into_primitive();
    let output = match Backward::<Flex, 1>::prepare::<NoCheckpointing>(Node, [parent]).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish(dims, rows),
        OpsKind::UnTracked(operation) => operation.finish(rows),
    };
    Some(Tensor::from_primitive::<Autodiff<Flex>>(output))
}

/// Transposes each of some matrices of `[rows, columns]`, and gives them all this shape.
fn transposed(matrices: &[f32], [rows, columns]: [usize; 2], shape: Shape) -> Values {
    let mut output = Buffer::new(matrices.len());
    let pairs = (matrices.par_chunks(rows * columns), output.par_chunks_mut(rows * columns));
    pairs.into_par_iter().with_min_len(16).for_each(|(matrix, output)| {
        for (column, output_row) in output.chunks_exact_mut(rows).enumerate() {
            for (value, row) in output_row.iter_mut().zip(matrix.chunks_exact(columns)) {
                *value = row[column];
            }
        }
    });
    Values::from_buffer(output, shape)
}

#[derive(Debug)]
struct Node;

impl Backward<Flex, 1> for Node {
    /// The shape of the images.
    type State = [usize; 4];

    fn backward(self, ops: Ops<[usize; 4], 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = Values::new(gradients.consume::<Flex>(&ops.node)).expect("it is like the output");
        let [_, height, width, channels] = ops.state;
        if let [Some(parent)] = ops.parents {
            let of_images = transposed(&gradient, [channels, height * width], ops.state.into());
            gradients.register::<Flex>(parent.id, of_images.into_primitive());
        }
    }
}
