//! An embedding as one node of Burn's autodiff graph.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::{Autodiff, Flex};
use burn::tensor::{Shape, Tensor};

use super::storage::Values;
use crate::kernels::Isa;
use crate::kernels::embedding::Embedding;
use crate::{Embed, EmbeddedColumn, Engine};

/// The kernels take vectors of 2, 4, 8 or 16 values, and give the cells no gradient.
pub(crate) fn embed(engine: Engine, embed: &Embed, cells: &Tensor<2>) -> Option<Tensor<2>> {
    let Embed { columns, steps, slopes, scales } = embed;
    let [count, inputs] = cells.dims();
    let [rows, width] = steps.dims();
    let fits = inputs == 2 * columns.len()
        && columns.iter().all(|column| column.rows() > 0)
        && rows == columns.iter().map(|column| column.rows()).sum::<usize>()
        && slopes.dims() == [columns.len(), width]
        && scales.dims() == [columns.len()];
    if !fits || cells.is_autodiff() && cells.is_tracked() {
        return None;
    }
    let (steps, steps_node) = Values::with_node(steps)?;
    let (slopes, slopes_node) = Values::with_node(slopes)?;
    let (scales, scales_node) = Values::with_node(scales)?;
    let (cells, _) = Values::with_node(cells)?;
    let state = State { isa: Isa::of(engine)?, columns: columns.to_vec(), cells, parameters: [steps, slopes, scales] };
    let (cells, _) = state.cells.as_chunks();
    let output = match width {
        2 => state.embedding::<2>().forward(cells),
        4 => state.embedding::<4>().forward(cells),
        8 => state.embedding::<8>().forward(cells),
        16 => state.embedding::<16>().forward(cells),
        _ => return None,
    };
    let output = Values::from_buffer(output, Shape::new([count, columns.len() * width])).into_primitive();

    let parents = match (steps_node, slopes_node, scales_node) {
        (None, None, None) => return Some(Tensor::from_primitive::<Flex>(output)),
        (steps, slopes, scales) => [steps?, slopes?, scales?],
    };
    let output = match Backward::<Flex, 3>::prepare::<NoCheckpointing>(Node, parents).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish(state, output),
        OpsKind::UnTracked(operation) => operation.finish(output),
    };
    Some(Tensor::from_primitive::<Autodiff<Flex>>(output))
}

#[derive(Debug, Clone)]
struct State {
    isa: Isa,
    columns: Vec<EmbeddedColumn>,
    cells: Values,
    /// The steps, the slopes and the scales.
    parameters: [Values; 3],
}

impl State {
    fn embedding<const D: usize>(&self) -> Embedding<'_, D> {
        let [steps, slopes, scales] = &self.parameters;
        Embedding {
            isa: self.isa,
            columns: &self.columns,
            steps: steps.as_chunks().0,
            slopes: slopes.as_chunks().0,
            scales,
        }
    }

    fn backward<const D: usize>(&self, gradient: &[f32]) -> [Vec<f32>; 3] {
        self.embedding::<D>().backward(self.cells.as_chunks().0, gradient.as_chunks().0)
    }
}

#[derive(Debug)]
struct Node;

impl Backward<Flex, 3> for Node {
    type State = State;

    fn backward(self, ops: Ops<State, 3>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = Values::new(gradients.consume::<Flex>(&ops.node)).expect("it is like the output");
        let state = &ops.state;
        let found = match gradient.len() / (state.cells.len() / 2) {
            2 => state.backward::<2>(&gradient),
            4 => state.backward::<4>(&gradient),
            8 => state.backward::<8>(&gradient),
            _ => state.backward::<16>(&gradient),
        };
        for ((parent, found), parameter) in ops.parents.into_iter().zip(found).zip(&state.parameters) {
            if let Some(parent) = parent {
                gradients.register::<Flex>(parent.id, Values::from_slice(&found, parameter.shape()).into_primitive());
            }
        }
    }
}
