//! A transformer's packed blocks on Flex's tensors, and its layer norm and attention as nodes of Burn's autodiff graph.

use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, NodeGuard, Ops, OpsKind};
use burn::backend::{Autodiff, Flex};
use burn::tensor::{Device, Shape, Tensor};

use super::storage::Values;
use crate::kernels::Isa;
use crate::kernels::transformer::{PackedBlocks, trained_attention, trained_norm};
use crate::{BlockShape, Engine, NormWeights, RelativeBias, SelfAttention};

pub(crate) fn packed_blocks(
    engine: Engine,
    shape: BlockShape,
    outer_norm: &NormWeights,
    relative_bias: &Option<RelativeBias>,
    device: &Device,
) -> Option<PackedBlocks> {
    // Only a tensor can tell whether its device is one whose memory the kernels can read.
    Values::of(&Tensor::<1>::zeros([1], device))?;
    PackedBlocks::new(Isa::of(engine)?, shape, outer_norm.clone(), relative_bias.clone())
}

/// Makes a tensor of the rows that `run` returns for these tokens, which are of the same width.
pub(crate) fn on_host(tokens: &Tensor<2>, run: impl FnOnce(&[f32]) -> Vec<f32>) -> Tensor<2> {
    let [_, width] = tokens.dims();
    let rows = run(&Values::of(tokens).expect("the tokens are on the device of the blocks"));
    Tensor::from_primitive::<Flex>(Values::from_slice(&rows, Shape::new([rows.len() / width, width])).into_primitive())
}

pub(crate) fn layer_norm(
    engine: Engine,
    tokens: &Tensor<2>,
    weight: &Tensor<1>,
    bias: &Tensor<1>,
    epsilon: f32,
) -> Option<Tensor<2>> {
    let isa = Isa::of(engine)?;
    let (tokens, tokens_node) = Values::with_node(tokens)?;
    let (weight, weight_node) = Values::with_node(weight)?;
    let (bias, bias_node) = Values::with_node(bias)?;
    let (output, saved) = trained_norm::forward(isa, &tokens, &weight, &bias, epsilon);
    let output = Values::from_buffer(output, tokens.shape());
    let state = NormState { isa, weight, saved: Arc::new(saved) };
    record(NormNode, [tokens_node, weight_node, bias_node], state, output)
}

pub(crate) fn self_attention(engine: Engine, attention: &SelfAttention, input: &Tensor<2>) -> Option<Tensor<2>> {
    let isa = Isa::of(engine)?;
    let [rows, columns] = input.dims();
    let (input, node) = Values::with_node(input)?;
    let output = trained_attention::forward(isa, attention, &input);
    let output = Values::from_buffer(output, Shape::new([rows, columns / 3]));
    record(AttentionNode, [node], AttentionState { isa, attention: attention.clone(), input }, output)
}

/// Returns the output, as a child of its parents if they have autodiff. It declines if only some of them have.
fn record<B: Backward<Flex, N>, const N: usize>(
    node: B,
    parents: [Option<NodeGuard>; N],
    state: B::State,
    output: Values,
) -> Option<Tensor<2>> {
    let output = output.into_primitive();
    let parents: Vec<_> = parents.into_iter().flatten().collect();
    if parents.is_empty() {
        return Some(Tensor::from_primitive::<Flex>(output));
    }
    let output = match node.prepare::<NoCheckpointing>(parents.try_into().ok()?).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish(state, output),
        OpsKind::UnTracked(operation) => operation.finish(output),
    };
    Some(Tensor::from_primitive::<Autodiff<Flex>>(output))
}

#[derive(Debug)]
struct NormNode;

#[derive(Debug, Clone)]
struct NormState {
    isa: Isa,
    weight: Values,
    saved: Arc<trained_norm::Saved>,
}

impl Backward<Flex, 3> for NormNode {
    type State = NormState;

    fn backward(self, ops: Ops<NormState, 3>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let NormState { isa, weight, saved } = ops.state;
        let mut gradient = Values::new(gradients.consume::<Flex>(&ops.node)).expect("it is like the output");
        let of_parameters = trained_norm::backward(isa, &saved, &weight, gradient.make_mut());
        let [of_weight, of_bias] = of_parameters.map(|values| Values::from_slice(&values, weight.shape()));
        for (parent, values) in ops.parents.into_iter().zip([gradient, of_weight, of_bias]) {
            if let Some(parent) = parent {
                gradients.register::<Flex>(parent.id, values.into_primitive());
            }
        }
    }
}

#[derive(Debug)]
struct AttentionNode;

#[derive(Debug, Clone)]
struct AttentionState {
    isa: Isa,
    attention: SelfAttention,
    input: Values,
}

impl Backward<Flex, 1> for AttentionNode {
    type State = AttentionState;

    fn backward(self, ops: Ops<AttentionState, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let AttentionState { isa, attention, input } = ops.state;
        let gradient = Values::new(gradients.consume::<Flex>(&ops.node)).expect("it is like the output");
        if let [Some(parent)] = ops.parents {
            let of_input = trained_attention::backward(isa, &attention, &input, &gradient);
            gradients.register::<Flex>(parent.id, Values::from_buffer(of_input, input.shape()).into_primitive());
        }
    }
}
