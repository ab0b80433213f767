use burn::module::Param;
use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::nn::{BatchNorm, BatchNormConfig, Linear, PaddingConfig2d};
use burn::tensor::{Device, Tensor, TensorData};
use fseb_data::{Seed, Stream};
use rand::RngExt;

/// Makes layers with weights and biases uniform in `±1/√fan_in`, drawn on the host.
///
/// Burn's own initialisers draw lazily from a generator that the whole process shares, so no seed would fix them.
pub(crate) struct Init<'a> {
    stream: Stream,
    device: &'a Device,
}

impl<'a> Init<'a> {
    pub(crate) fn new(seed: Seed, device: &'a Device) -> Self {
        // Every process of a distributed run starts from the same weights.
        Self { stream: seed.rank(0).stream("weights"), device }
    }

    fn uniform<const D: usize>(&mut self, shape: [usize; D], fan_in: usize) -> Param<Tensor<D>> {
        let bound = (fan_in as f32).sqrt().recip();
        let values = (0..shape.iter().product()).map(|_| bound * (2.0 * self.stream.random::<f32>() - 1.0)).collect();
        Param::from_data(TensorData::new::<f32, _>(values, shape), self.device)
    }

    /// A matrix whose rows are each uniform within their own bound.
    pub(crate) fn uniform_rows(&mut self, bounds: &[f32], width: usize) -> Param<Tensor<2>> {
        let of_values = bounds.iter().flat_map(|&bound| std::iter::repeat_n(bound, width));
        let values = of_values.map(|bound| bound * (2.0 * self.stream.random::<f32>() - 1.0)).collect();
        Param::from_data(TensorData::new::<f32, _>(values, [bounds.len(), width]), self.device)
    }

    pub(crate) fn zeros(&self, len: usize) -> Param<Tensor<1>> {
        Param::from_data(TensorData::new(vec![0.0_f32; len], [len]), self.device)
    }

    pub(crate) fn linear(&mut self, inputs: usize, outputs: usize, bias: bool) -> Linear {
        Linear { weight: self.uniform([inputs, outputs], inputs), bias: bias.then(|| self.uniform([outputs], inputs)) }
    }

    /// A square convolution that keeps the size of an image, but for its stride.
    pub(crate) fn conv(&mut self, [inputs, outputs]: [usize; 2], size: usize, stride: usize, bias: bool) -> Conv2d {
        let (fan_in, pad) = (inputs * size * size, size / 2);
        let config = Conv2dConfig::new([inputs, outputs], [size; 2])
            .with_stride([stride; 2])
            .with_padding(PaddingConfig2d::Explicit(pad, pad, pad, pad));
        Conv2d {
            weight: self.uniform([outputs, inputs, size, size], fan_in),
            bias: bias.then(|| self.uniform([outputs], fan_in)),
            ..config.init(self.device)
        }
    }

    pub(crate) fn norm(&self, channels: usize) -> BatchNorm {
        BatchNormConfig::new(channels).init(self.device)
    }

    /// A convolution without a bias, and the batch norm that follows it.
    pub(crate) fn conv_norm(&mut self, channels: [usize; 2], size: usize, stride: usize) -> (Conv2d, BatchNorm) {
        (self.conv(channels, size, stride, false), self.norm(channels[1]))
    }
}
