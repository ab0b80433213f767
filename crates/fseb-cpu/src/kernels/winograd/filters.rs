//! The transform of the filters of a convolution.

use pulp::Simd;

use super::transform::{self, Planes};
use crate::kernels::buffer::Buffer;
use crate::kernels::gemm::Gathered;
use crate::kernels::pack::{DEPTH_BLOCK, gather};

/// The number of input channels that are summed in one pass.
pub(super) fn input_block(inputs: usize) -> usize {
    inputs.div_ceil(inputs.div_ceil(DEPTH_BLOCK))
}

/// Transforms the filters between one block of input channels and one panel of output channels.
pub(super) fn transform_filters<S: Simd>(simd: S, filters: Gathered, out: &mut [f32], planes: Planes) {
    /// The input channels whose taps are gathered at once.
    const GATHERED: usize = 7;
    let stride = planes.stride;
    let mut taps = Buffer::new(GATHERED * 9 * stride);
    for (index, rows) in filters.rows.chunks(GATHERED * 9).enumerate() {
        let taps = &mut taps[..rows.len() * stride];
        gather(Gathered { rows, ..filters }, taps, stride);
        transform::filters(simd, taps, filters.columns.len(), (&mut out[index * GATHERED * stride..], planes));
    }
}
