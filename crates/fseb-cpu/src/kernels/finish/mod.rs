//! What follows a layer's product `z`: `activation(pool(scale·z + shift + residual))`, and its gradient.
//!
//! A bias and a batch norm both come down to the scale and shift of each channel.

mod moments;
mod pointwise;
mod pool;

pub(crate) use moments::Moments;
pub(super) use moments::RunMoments;
pub(super) use pointwise::{combine, pass_back_and_sum};
pub(super) use pool::{Pooled, Pooling};

use crate::Activation;

/// The map from a product to a layer's output, but for the pool.
#[derive(Clone, Copy)]
pub(super) struct Finish<'a> {
    pub scale: &'a [f32],
    pub shift: &'a [f32],
    /// For the whole batch.
    pub residual: Option<&'a [f32]>,
    pub activation: Activation,
}

/// The gradient in a product, `gradient·scale + product·slope + offset`, by channel. The last two terms come from
/// the statistics of the batch.
pub(super) struct ProductGradient {
    pub scale: Vec<f32>,
    pub slope: Vec<f32>,
    pub offset: Vec<f32>,
}

/// The pixels that are taken together, one vector of channels after another, so that sums stay in registers.
const PIXEL_BLOCK: usize = 8;

/// How many values ahead a pass prefetches. The hardware loses track of so many streams in that order.
const AHEAD: usize = 4096;

/// The values in a task of whole pixels.
fn task_len(channels: usize) -> usize {
    super::pack::TASK_VALUES.div_ceil(channels) * channels
}
