//! The forward pass: from Burn's modules to the kernels' operands, and back.

use burn::backend::autodiff::ops::NodeGuard;
use burn::backend::{Autodiff, Flex};
use burn::module::RunningState;
use burn::nn::conv::Conv2d;
use burn::nn::{BatchNorm, Linear, PaddingConfig2d};
use burn::tensor::{Shape, Tensor};

use super::backward::{Role, State, record};
use super::storage::Values;
use crate::Engine;
use crate::definitions::layer::Tail;
use crate::kernels::Isa;
use crate::kernels::finish::Moments;
use crate::kernels::layer::{Layer, Norm, Operands};
use crate::kernels::product::{Product, Weights, Window};

pub(crate) fn conv(engine: Engine, conv: &Conv2d, tail: &Tail, images: &Tensor<4>) -> Option<Tensor<4>> {
    let (isa, weights) = (Isa::of(engine)?, conv.weight.val());
    let ([batch, height, width, inputs], [outputs, expected, tall, wide]) = (images.dims(), weights.dims());
    let padding = match conv.padding {
        PaddingConfig2d::Valid => [0, 0],
        PaddingConfig2d::Explicit(top, left, bottom, right) if (top, left) == (bottom, right) => [top, left],
        PaddingConfig2d::Same if conv.stride == [1, 1] && tall % 2 == 1 && wide % 2 == 1 => [tall / 2, wide / 2],
        _ => return None,
    };
    let axes = windows([height, width], [tall, wide], conv.stride, padding)?;
    let [height, width] = axes.map(Window::output);
    let pool = match tail.pool {
        Some(pool) if (0..2).any(|axis| 2 * pool.padding[axis] > pool.size[axis]) => return None,
        Some(pool) => Some(windows([height, width], pool.size, pool.stride, pool.padding)?),
        None => None,
    };
    let residual_fits =
        tail.residual.as_ref().is_none_or(|residual| residual.dims() == [batch, height, width, outputs]);
    if inputs != expected || conv.groups != 1 || conv.dilation != [1, 1] || !residual_fits {
        return None;
    }
    let [height, width] = pool.unwrap_or(axes).map(Window::output);
    let product = Product { batch, inputs, outputs, axes, weights: Weights::Conv };
    let layer = Layer { isa, product, activation: tail.activation, pool };
    forward(layer, images, &weights, conv.bias.as_ref().map(|bias| bias.val()), tail, [batch, height, width, outputs])
}

pub(crate) fn dense(engine: Engine, linear: &Linear, tail: &Tail, rows: &Tensor<2>) -> Option<Tensor<2>> {
    let (isa, weights) = (Isa::of(engine)?, linear.weight.val());
    let ([batch, inputs], [expected, outputs]) = (rows.dims(), weights.dims());
    if inputs != expected {
        return None;
    }
    let axes = windows([1; 2], [1; 2], [1; 2], [0; 2])?;
    let product = Product { batch, inputs, outputs, axes, weights: Weights::Dense };
    let layer = Layer { isa, product, activation: tail.activation, pool: None };
    forward(layer, rows, &weights, linear.bias.as_ref().map(|bias| bias.val()), tail, [batch, outputs])
}

fn windows(input: [usize; 2], size: [usize; 2], stride: [usize; 2], padding: [usize; 2]) -> Option<[Window; 2]> {
    let axes = [0, 1].map(|i| Window { input: input[i], size: size[i], stride: stride[i], padding: padding[i] });
    axes.iter().all(|axis| axis.is_valid()).then_some(axes)
}

/// Reads a layer's tensors, and notes which of them want a gradient.
#[derive(Default)]
struct Reader {
    autodiff: bool,
    tracked: Vec<(Role, NodeGuard)>,
}

impl Reader {
    fn read<const D: usize>(&mut self, role: Role, tensor: &Tensor<D>) -> Option<Values> {
        if !tensor.is_autodiff() {
            return Values::of(tensor);
        }
        let (values, node) = tensor.clone().try_into_primitive::<Autodiff<Flex>>().ok()?.into_parts();
        self.autodiff = true;
        if tensor.is_tracked() {
            self.tracked.push((role, node));
        }
        Values::new(values)
    }

    /// `Some(None)` for a tensor that the layer lacks, and `None` for one that the kernels cannot take.
    fn optional<const D: usize>(&mut self, role: Role, tensor: Option<Tensor<D>>) -> Option<Option<Values>> {
        tensor.map_or(Some(None), |tensor| self.read(role, &tensor).map(Some))
    }
}

fn forward<const D: usize>(
    layer: Layer,
    input: &Tensor<D>,
    weights: &Tensor<D>,
    bias: Option<Tensor<1>>,
    tail: &Tail,
    shape: [usize; D],
) -> Option<Tensor<D>> {
    let mut reader = Reader::default();
    let (input, weights) = (reader.read(Role::Input, input)?, reader.read(Role::Weights, weights)?);
    let bias = reader.optional(Role::Bias, bias)?;
    // Burn's batch norm trains if what reaches it has autodiff.
    let training = reader.autodiff && tail.norm.is_some_and(|norm| norm.training.is_enabled());
    let gamma = reader.optional(Role::Gamma, tail.norm.map(|norm| norm.gamma.val()))?;
    let beta = reader.optional(Role::Beta, tail.norm.map(|norm| norm.beta.val()))?;
    let residual = reader.optional(Role::Residual, tail.residual.clone())?;
    let running = tail.norm.map_or(Some(None), |norm| running_moments(norm, training).map(Some))?;
    if [&bias, &gamma, &beta].into_iter().flatten().any(|values| values.len() != layer.product.outputs) {
        return None;
    }

    let norm = tail.norm.zip(gamma.as_deref().zip(beta.as_deref())).map(|(norm, (gamma, beta))| Norm {
        gamma,
        beta,
        epsilon: norm.epsilon as f32,
        fixed: running.clone().filter(|_| !training),
    });
    let operands =
        Operands { input: &input, weights: &weights, bias: bias.as_deref(), norm, residual: residual.as_deref() };
    let result = layer.forward(&operands, !reader.tracked.is_empty());
    if let (Some(norm), Some(running), Some(batch)) = (tail.norm, running, result.moments) {
        update_running(&norm.running_mean, norm.momentum as f32, &running.mean, &batch.mean);
        update_running(&norm.running_var, norm.momentum as f32, &running.variance, &batch.variance);
    }

    let output = Values::from_buffer(result.output, Shape::new(shape));
    if reader.tracked.is_empty() {
        let output = Tensor::from_primitive::<Flex>(output.into_primitive());
        return Some(if reader.autodiff { output.autodiff() } else { output });
    }
    let residual_shape = residual.map(|residual| residual.shape());
    Some(record(reader.tracked, State { layer, input, weights, output, residual_shape, saved: result.saved }))
}

fn running_moments(norm: &BatchNorm, training: bool) -> Option<Moments> {
    let read = |state: &RunningState<Tensor<1>>| {
        let tensor = if training { state.value_sync() } else { state.value() };
        Values::of(&tensor.without_autodiff()).map(|values| values.to_vec())
    };
    Some(Moments { mean: read(&norm.running_mean)?, variance: read(&norm.running_var)? })
}

fn update_running(state: &RunningState<Tensor<1>>, momentum: f32, running: &[f32], batch: &[f32]) {
    let mixed: Vec<_> = running.iter().zip(batch).map(|(old, new)| old * (1.0 - momentum) + new * momentum).collect();
    let values = Values::from_slice(&mixed, Shape::new([mixed.len()]));
    state.update(Tensor::from_primitive::<Flex>(values.into_primitive()).autodiff());
}
