//! The ensembles of a model, from the cells of a row to their mean distribution.

use burn::tensor::Tensor;
use fseb_decide::{AnyTask, GAUSSIAN_OUTPUTS};
use fseb_error::{Error, Result};
use fseb_inputs::{EmbeddedShape, Encoding};
use fseb_models::{Activation, Mlp, MlpConfig, NetworkSpec, Weights};
use fseb_network::{Backend, Input, to_host};
use fseb_predict::{EnsembleSpec, FromSpec};
use ndarray::{Array2, s};

use crate::cells::Cells;
use crate::classes::tempered;
use crate::graph::{Graph, Value};
use crate::proto::{Attribute, Element};
use crate::value::{mean, mix};

/// Every probability is at least this, so that its logarithm is finite.
const SMALLEST_PROBABILITY: f64 = 1e-260;

/// The inputs that all networks of an ensemble share. They are floats.
enum Inputs<'g> {
    Plain(Value<'g>),
    Embedded(EmbeddedInputs<'g>),
}

struct EmbeddedInputs<'g> {
    shapes: Vec<EmbeddedShape>,
    /// For each cell, the two rows of the table of vectors between which it lies.
    rows: [Value<'g>; 2],
    /// How far it lies from the first of those toward the second.
    shares: Value<'g>,
    values: Value<'g>,
}

/// The distribution that an ensemble predicts, whose columns are those of `Task::mixture`.
pub(crate) fn distributions<'g>(
    spec: &EnsembleSpec,
    weights: &Weights,
    task: &AnyTask,
    columns: &[Cells<'g>],
) -> Result<Value<'g>> {
    let NetworkSpec::Mlp(config) = &spec.network else { return Err(unknown("network")) };
    let graph = columns[0].value.graph;
    let inputs = if spec.encoding == Encoding::Embedded {
        Inputs::Embedded(EmbeddedInputs::of(graph, columns))
    } else {
        let inputs: Vec<_> = columns.iter().flat_map(|cells| cells.plain(spec.encoding)).collect();
        Inputs::Plain(graph.join(&inputs).cast(Element::Float))
    };

    let mut members = Vec::new();
    for (member, &temperature) in spec.temperatures.iter().enumerate() {
        let mut draws = Vec::new();
        for draw in 0..spec.draws {
            let weights = weights.under(&spec.prefix(member, draw));
            let first = match &inputs {
                Inputs::Plain(inputs) => *inputs,
                Inputs::Embedded(inputs) => inputs.vectors(&spec.network, &weights)?,
            };
            draws.push(distribution_of(layers(config, &weights, first)?, task, temperature));
        }
        members.push(mixture(&draws, task, true));
    }
    Ok(mixture(&members, task, spec.adds_disagreement))
}

fn unknown(what: &str) -> Error {
    Error::Unfit(format!("the model has a kind of {what} that cannot be written as ONNX").into())
}

impl<'g> EmbeddedInputs<'g> {
    fn of(graph: &'g Graph, columns: &[Cells<'g>]) -> Self {
        let shapes: Vec<_> = columns.iter().flat_map(|cells| cells.feature.embedded_columns()).collect();
        let (positions, values): (Vec<_>, Vec<_>) =
            columns.iter().flat_map(Cells::embedded).map(|column| (column.position, column.value)).unzip();
        let sizes = || shapes.iter().map(|shape| (shape.knots + shape.categories) as f64);
        let first_rows = graph.vector(sizes().scan(0.0, |next, size| Some(std::mem::replace(next, *next + size))));

        let positions = graph.join(&positions);
        let below = positions.floor();
        let above = (below + 1.0).min(graph.vector(sizes().map(|size| size - 1.0)));
        let [shares, values] =
            [positions - below, graph.join(&values)].map(|cells| cells.cast(Element::Float).with_last_axis());
        Self { shapes, rows: [below + first_rows, above + first_rows], shares, values }
    }

    /// The vectors that one network gives the cells. Its table and its slopes are read off the network itself, by giving it
    /// each whole position with a value of 0, and then the first position with a value of 1.
    fn vectors(&self, spec: &NetworkSpec, weights: &Weights) -> Result<Value<'g>> {
        let graph = self.values.graph;
        let sizes: Vec<_> = self.shapes.iter().map(|shape| shape.knots + shape.categories).collect();
        let longest = sizes.iter().copied().max().unwrap_or_default();
        let mut probes = Array2::zeros((longest + 1, 2 * sizes.len()));
        for position in 0..longest {
            probes.slice_mut(s![position, ..;2]).fill(position as f32);
        }
        probes.slice_mut(s![longest, 1..;2]).fill(1.0);

        let device = Backend::default().device().map_err(Error::other)?;
        let network = Mlp::with_weights(spec, weights, &device)?;
        let found = to_host(network.first_layer_inputs(Tensor::<2>::upload(&probes, &device))).map_err(Error::other)?;
        let width = found.ncols() / sizes.len();
        let found = found.to_shape((longest + 1, sizes.len(), width)).map_err(Error::other)?;

        let mut table = Array2::zeros((0, width));
        for (column, &size) in sizes.iter().enumerate() {
            table.append(ndarray::Axis(0), found.slice(s![..size, column, ..])).map_err(Error::other)?;
        }
        let slopes = &found.slice(s![longest, .., ..]) - &found.slice(s![0, .., ..]);
        let [below, above] = self.rows.map(|rows| graph.floats(table.view()).look_up(rows));
        Ok((mix(below, above, self.shares) + self.values * graph.floats(slopes.view())).unary("Flatten"))
    }
}

/// The outputs of the linear layers of one network, as doubles.
fn layers<'g>(config: &MlpConfig, weights: &Weights, mut rows: Value<'g>) -> Result<Value<'g>> {
    let graph = rows.graph;
    let linear = |rows, layer: &str| -> Result<_> {
        let tensor = |part| weights.get(&format!("{layer}.{part}")).map(|values| graph.floats(values));
        let (weight, bias) = tensor("weight").zip(tensor("bias")).ok_or_else(|| unknown("layer"))?;
        Ok(graph.apply("Gemm", &[rows, weight, bias], vec![Attribute::integer("transB", 1)]))
    };
    let activation = match config.activation() {
        Activation::Identity => "Identity",
        Activation::Relu => "Relu",
        Activation::Tanh => "Tanh",
        Activation::Elu => "Elu",
        Activation::Gelu => "Gelu",
        _ => return Err(unknown("activation")),
    };
    for layer in 0..config.depth() {
        rows = linear(rows, &format!("hidden.{layer}"))?.unary(activation);
    }
    Ok(linear(rows, "head")?.as_double())
}

fn distribution_of<'g>(outputs: Value<'g>, task: &AnyTask, temperature: f64) -> Value<'g> {
    match task {
        AnyTask::Regress(_) => with_variance(outputs, task, outputs.column(1).clamp(-30.0, 30.0).exp() * temperature),
        _ => tempered(outputs, task, temperature).softmax().max(SMALLEST_PROBABILITY),
    }
}

/// The mean of some distributions. The variance of a number may also get that of their means.
fn mixture<'g>(parts: &[Value<'g>], task: &AnyTask, adds_disagreement: bool) -> Value<'g> {
    let whole = if let [only] = parts { return *only } else { mean(parts) };
    if task.classes().is_some() || !adds_disagreement {
        return whole;
    }
    let squares: Vec<_> = parts.iter().map(|part| (part.column(0) - whole.column(0)).squared()).collect();
    with_variance(whole, task, whole.column(1) + mean(&squares))
}

fn with_variance<'g>(outputs: Value<'g>, task: &AnyTask, variance: Value<'g>) -> Value<'g> {
    let mut parts = vec![outputs.column(0), variance];
    if task.outputs() > GAUSSIAN_OUTPUTS {
        parts.push(outputs.columns(GAUSSIAN_OUTPUTS..task.outputs()));
    }
    outputs.graph.join(&parts)
}
