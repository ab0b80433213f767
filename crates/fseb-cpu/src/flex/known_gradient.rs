//! A number with a known gradient as one node of Burn's autodiff graph.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::{Autodiff, Flex};
use burn::tensor::Tensor;

use super::storage::Values;
use crate::kernels::{Isa, softmax_loss, summand};
use crate::{Engine, Summand};

/// Only for training: `logits` has autodiff.
pub(crate) fn cross_entropy(engine: Engine, logits: &Tensor<2>, labels: &[usize]) -> Option<Tensor<1>> {
    record(engine, logits, |logits| {
        let mut gradient = logits;
        let mean = softmax_loss::differentiate(gradient.make_mut(), labels);
        Some((Values::from_slice(&[mean], [1].into()), gradient))
    })
}

/// Only for training: `values` has autodiff.
pub(crate) fn sum_of<const D: usize>(engine: Engine, summand: Summand, values: &Tensor<D>) -> Option<Tensor<1>> {
    record(engine, values, |mut gradient| {
        let sum = summand::differentiate(summand, gradient.make_mut());
        Some((Values::from_slice(&[sum], [1].into()), gradient))
    })
}

/// Only for training: `input` has autodiff, and the other two have not.
pub(crate) fn with_gradient(
    engine: Engine,
    value: &Tensor<1>,
    input: &Tensor<2>,
    gradient: &Tensor<2>,
) -> Option<Tensor<1>> {
    if value.dims() != [1] || input.dims() != gradient.dims() {
        return None;
    }
    record(engine, input, |_| Values::of(value).zip(Values::of(gradient)))
}

/// Records the value and the gradient that `differentiate` finds for the values of `input`.
fn record<const D: usize>(
    engine: Engine,
    input: &Tensor<D>,
    differentiate: impl FnOnce(Values) -> Option<(Values, Values)>,
) -> Option<Tensor<1>> {
    if Isa::of(engine).is_none() || !input.is_autodiff() {
        return None;
    }
    let (input, parent) = input.clone().try_into_primitive::<Autodiff<Flex>>().ok()?.into_parts();
    let (value, gradient) = differentiate(Values::new(input)?)?;
    let value = value.into_primitive();
    let output = match Backward::<Flex, 1>::prepare::<NoCheckpointing>(Node, [parent]).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish(gradient, value),
        OpsKind::UnTracked(operation) => operation.finish(value),
    };
    Some(Tensor::from_primitive::<Autodiff<Flex>>(output))
}

#[derive(Debug)]
struct Node;

impl Backward<Flex, 1> for Node {
    /// The gradient of the number in the input.
    type State = Values;

    fn backward(self, ops: Ops<Values, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let factor = Values::new(gradients.consume::<Flex>(&ops.node)).expect("it is like the output")[0];
        let mut gradient = ops.state;
        for value in gradient.make_mut() {
            *value *= factor;
        }
        if let [Some(parent)] = ops.parents {
            gradients.register::<Flex>(parent.id, gradient.into_primitive());
        }
    }
}
