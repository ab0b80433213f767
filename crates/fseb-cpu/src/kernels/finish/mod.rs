//! What follows a layer's product `z`: `activation(pool(scale·z + shift + residual))`, and its gradient.
//!
//! A bias and a batch norm both come down to the scale and shift of each channel.

mod moments;
mod pointwise;
mod pool;

pub(crate) use moments::Moments;
pub(super) use moments::RunMoments;
pub(super) use pointwise::{combine, pass_back_and_sum};
pub(super) use pool::Pooling;

use super::activation::needs_slopes;
use super::buffer::Buffer;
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

impl Finish<'_> {
    /// Room for `len` slopes of the activation, if a backward pass will follow and needs them.
    fn slope_buffer(&self, len: usize, tracked: bool) -> Option<Buffer> {
        (tracked && needs_slopes(self.activation)).then(|| Buffer::new(len))
    }
}

/// The output of a layer, and what its gradient needs.
pub(super) struct Finished {
    pub output: Buffer,
    /// The slope of the activation at each output.
    pub slopes: Option<Buffer>,
    /// Which member of its pool's window each output came from: the first of the largest.
    pub winners: Option<Buffer>,
    /// The product there.
    pub products: Option<Buffer>,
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

/// The chunks of an optional buffer, or as many `None`.
fn chunks(buffer: &mut Option<Buffer>, len: usize, count: usize) -> Vec<Option<&mut [f32]>> {
    let mut chunks = buffer.as_mut().map(|buffer| buffer.chunks_mut(len));
    (0..count).map(|_| chunks.as_mut().and_then(Iterator::next)).collect()
}
