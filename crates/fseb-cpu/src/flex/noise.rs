//! Scaled noise as one node of Burn's autodiff graph. It is its own derivative in the log of the scale.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::{Autodiff, Flex};
use burn::tensor::Tensor;

use super::storage::Values;
use crate::Engine;
use crate::kernels::buffer::Buffer;
use crate::kernels::{Isa, noise};

/// Only for training: `ln_scale` has autodiff, and `noise` has not.
pub(crate) fn scaled_noise(engine: Engine, ln_scale: &Tensor<1>, noise: &Tensor<1>) -> Option<Tensor<1>> {
    if !ln_scale.is_autodiff() || noise.is_autodiff() || ln_scale.dims() != noise.dims() {
        return None;
    }
    let (ln_scale, parent) = ln_scale.clone().try_into_primitive::<Autodiff<Flex>>().ok()?.into_parts();
    let (isa, ln_scale, noise) = (Isa::of(engine)?, Values::new(ln_scale)?, Values::of(noise)?);
    let mut scaled = Buffer::new(noise.len());
    noise::scale(isa, &ln_scale, &noise, &mut scaled);
    let scaled = Values::from_buffer(scaled, noise.shape());
    let output = match Backward::<Flex, 1>::prepare::<NoCheckpointing>(Node, [parent]).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish(scaled.clone(), scaled.into_primitive()),
        OpsKind::UnTracked(operation) => operation.finish(scaled.into_primitive()),
    };
    Some(Tensor::from_primitive::<Autodiff<Flex>>(output))
}

#[derive(Debug)]
struct Node;

impl Backward<Flex, 1> for Node {
    /// The output.
    type State = Values;

    fn backward(self, ops: Ops<Values, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = Values::new(gradients.consume::<Flex>(&ops.node)).expect("it is like the output");
        let mut product = Buffer::new(gradient.len());
        noise::multiply(&gradient, &ops.state, &mut product);
        if let [Some(parent)] = ops.parents {
            gradients.register::<Flex>(parent.id, Values::from_buffer(product, gradient.shape()).into_primitive());
        }
    }
}
