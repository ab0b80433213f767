//! Small networks and samplers that the tests share.

use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::tensor::{Device, Tensor, TensorData};
use fseb_objectives::context::{self, Context, Sampler};
use fseb_objectives::{Network, Seed};
use ndarray::Array2;
use rand::RngExt;

pub(crate) fn device() -> Device {
    Device::flex().autodiff()
}

pub(crate) fn host<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

#[track_caller]
pub(crate) fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    let close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance);
    assert!(close, "found {found:?}, expected {expected:?}");
}

/// A parameter with values in `±0.5`, which depend on `name` alone.
pub(crate) fn parameter<const D: usize>(name: &str, shape: [usize; D]) -> Param<Tensor<D>> {
    let mut stream = Seed::new(0).stream(name);
    let values: Vec<f32> = (0..shape.iter().product()).map(|_| stream.random_range(-0.5..0.5)).collect();
    Param::from_data(TensorData::new(values, shape), &device())
}

pub(crate) fn linear(name: &str, inputs: usize, outputs: usize) -> Linear {
    Linear { weight: parameter(name, [inputs, outputs]), bias: Some(parameter(&format!("{name} bias"), [outputs])) }
}

/// One hidden layer.
#[derive(Module, Debug)]
pub(crate) struct Tanh {
    pub body: Linear,
    pub head: Linear,
}

impl Tanh {
    pub(crate) fn new(inputs: usize, hidden: usize, outputs: usize) -> Self {
        Self { body: linear("body", inputs, hidden), head: linear("head", hidden, outputs) }
    }
}

impl Network for Tanh {
    type Input = Tensor<2>;

    fn features(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.body.forward(inputs).tanh()
    }

    fn head(&self) -> &Linear {
        &self.head
    }
}

/// The same points every time, however many are asked for.
pub(crate) struct Always(pub Array2<f32>);

impl Sampler<Array2<f32>> for Always {
    fn sample(&self, _: usize, _: Seed) -> Result<Context<Array2<f32>>, context::Error> {
        Ok(Context::new(self.0.clone()))
    }
}
