//! What follows the product of a layer.

use burn::nn::BatchNorm;
use burn::tensor::Tensor;

/// The function that a layer applies to each value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Activation {
    /// None.
    #[default]
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// The hyperbolic tangent.
    Tanh,
    /// `x` above 0, and `eˣ − 1` below.
    Elu,
    /// `x·Φ(x)`, where `Φ` is the standard normal distribution function (Hendrycks and Gimpel, 2016).
    Gelu,
}

/// The windows of a max-pool, as `[down, across]`. A window that would overhang the padding is dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MaxPool {
    /// The size of a window.
    pub size: [usize; 2],
    /// The distance between windows.
    pub stride: [usize; 2],
    /// The padding on each side, at most half the size.
    pub padding: [usize; 2],
}

impl MaxPool {
    /// 2×2 windows that do not overlap.
    pub const HALVE: Self = Self::new([2, 2], [2, 2], [0, 0]);

    /// Windows of this size, stride and padding.
    pub const fn new(size: [usize; 2], stride: [usize; 2], padding: [usize; 2]) -> Self {
        Self { size, stride, padding }
    }
}

/// What follows the product of a layer, in this order.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tail<'a> {
    pub norm: Option<&'a BatchNorm>,
    pub residual: Option<Tensor<4>>,
    pub pool: Option<MaxPool>,
    pub activation: Activation,
}
