//! A layer as one node of Burn's autodiff graph.

use std::sync::{Arc, Mutex, PoisonError};

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, NodeGuard, Ops, OpsKind};
use burn::backend::{Autodiff, Flex};
use burn::tensor::{Shape, Tensor};

use super::storage::Values;
use crate::kernels::layer::{Layer, Saved, Wanted};

/// The part that a tensor plays in a layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Input,
    Weights,
    Bias,
    Gamma,
    Beta,
    Residual,
}

#[derive(Debug)]
pub(super) struct State {
    pub layer: Layer,
    pub input: Values,
    pub weights: Values,
    pub output: Values,
    pub residual_shape: Option<Shape>,
    pub saved: Saved,
}

/// The roles of the node's parents.
#[derive(Debug)]
struct Node(Vec<Role>);

/// The layer's output, as the child of the tensors that want a gradient.
pub(super) fn record<const D: usize>(tracked: Vec<(Role, NodeGuard)>, state: State) -> Tensor<D> {
    let (roles, parents): (Vec<_>, Vec<_>) = tracked.into_iter().unzip();
    let record = match parents.len() {
        1 => record_with::<D, 1>,
        2 => record_with::<D, 2>,
        3 => record_with::<D, 3>,
        4 => record_with::<D, 4>,
        5 => record_with::<D, 5>,
        _ => record_with::<D, 6>,
    };
    record(Node(roles), parents, state)
}

fn record_with<const D: usize, const N: usize>(node: Node, parents: Vec<NodeGuard>, state: State) -> Tensor<D> {
    let parents: [NodeGuard; N] = parents.try_into().expect("there are six roles");
    let output = state.output.clone().into_primitive();
    let output = match Backward::<Flex, N>::prepare::<NoCheckpointing>(node, parents).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish(Arc::new(Mutex::new(Some(state))), output),
        OpsKind::UnTracked(operation) => operation.finish(output),
    };
    Tensor::from_primitive::<Autodiff<Flex>>(output)
}

impl<const N: usize> Backward<Flex, N> for Node {
    /// Burn wants a state that can be cloned, but uses it once, and the backward pass overwrites its buffers.
    type State = Arc<Mutex<Option<State>>>;

    fn backward(self, ops: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let state = ops.state.lock().unwrap_or_else(PoisonError::into_inner).take();
        let State { layer, input, weights, output, residual_shape, saved } = state.expect("a node is passed once");
        let mut gradient = Values::new(gradients.consume::<Flex>(&ops.node)).expect("it is like the output");
        let wants = |role| self.0.contains(&role);
        let wanted =
            Wanted { input: wants(Role::Input), weights: wants(Role::Weights), residual: wants(Role::Residual) };
        let mut found = layer.backward([&input, &weights, &output], saved, gradient.make_mut(), wanted);

        let by_channel = |values: &[f32]| Some(Values::from_slice(values, Shape::new([values.len()])));
        let mut gradient = Some(gradient);
        for (role, parent) in self.0.iter().zip(ops.parents) {
            let values = match role {
                Role::Input => found.input.take().map(|buffer| Values::from_buffer(buffer, input.shape())),
                Role::Weights => found.weights.take().map(|buffer| Values::from_buffer(buffer, weights.shape())),
                Role::Bias => by_channel(&found.bias),
                Role::Gamma => by_channel(&found.gamma),
                Role::Beta => by_channel(&found.beta),
                Role::Residual => match found.unpooled_residual.take().zip(residual_shape.clone()) {
                    Some((buffer, shape)) => Some(Values::from_buffer(buffer, shape)),
                    None => gradient.take(),
                },
            };
            if let (Some(parent), Some(values)) = (parent, values) {
                gradients.register::<Flex>(parent.id, values.into_primitive());
            }
        }
    }
}
