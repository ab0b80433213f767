//! Convolutions whose first weights are set, and not drawn.

use std::f32::consts::PI;

use burn::module::Param;
use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::tensor::{Device, Tensor, TensorData};
use ndarray::Array4;

/// Fixed filters that decorrelate the 2×2 patches of natural images: cosines down, across and over the channels.
/// Each comes with its negative, so that a ReLU loses nothing.
pub(crate) fn cosine_filters([height, width, channels]: [usize; 3], device: &Device) -> Conv2d {
    let (tall, wide) = (height.min(2), width.min(2));
    let cosine = |wave: usize, at: usize, of: usize| (PI * wave as f32 * (at as f32 + 0.5) / of as f32).cos();
    let filters = Array4::from_shape_fn((2 * channels * tall * wide, channels, tall, wide), |(filter, c, y, x)| {
        let (sign, wave) = ([1.0, -1.0][filter % 2], filter / 2);
        sign * cosine(wave / (tall * wide), c, channels)
            * cosine(wave / wide % tall, y, tall)
            * cosine(wave % wide, x, wide)
    });
    let conv = Conv2dConfig::new([channels, filters.dim().0], [tall, wide]).with_bias(false).init(device);
    let weight = TensorData::new(filters.iter().copied().collect(), filters.shape().to_vec());
    Conv2d { weight: Param::from_data(weight, device).set_require_grad(false), ..conv }
}

/// Makes the first output channels copies of the input channels, so that a deep network starts as a shallow one.
pub(crate) fn passing_through(conv: Conv2d) -> Conv2d {
    let (weight, [outputs, inputs, ..]) = (conv.weight.val(), conv.weight.dims());
    let (copies, device) = (inputs.min(outputs), weight.device());
    let identity = Array4::from_shape_fn((copies, inputs, 3, 3), |at| f32::from(at == (at.0, at.0, 1, 1)));
    let identity = TensorData::new(identity.iter().copied().collect(), [copies, inputs, 3, 3]);
    let weight = weight.detach().slice_assign(0..copies, Tensor::from_data(identity, &device));
    Conv2d { weight: Param::from_tensor(weight.detach()), ..conv }
}
