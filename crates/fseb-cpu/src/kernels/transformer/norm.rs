//! The layer normalisation of a frozen block.

use pulp::Simd;

use super::slabs::{SLAB, Slabs};
use crate::NormWeights;
use crate::kernels::simd::splat;

pub(super) struct Norm {
    pub weights: NormWeights,
    epsilon: f32,
}

impl Norm {
    pub(super) fn new(weights: NormWeights, epsilon: f32) -> Self {
        Self { weights, epsilon }
    }

    pub(super) fn apply<S: Simd>(&self, simd: S, tokens: &Slabs) -> Slabs {
        let Slabs { rows, width, .. } = *tokens;
        let NormWeights { weight, bias } = &self.weights;
        let mut normalised = Slabs::new(rows, width);
        let out = &mut normalised.values[..];
        let values = &tokens.values[..];
        let slabs = width.div_ceil(SLAB);
        // A partial vector of these has zeros in its spare lanes, so the mean is not taken from those.
        let ones = [1.0; SLAB];
        vectorized!(simd, {
            for row in 0..rows {
                let mut sum = splat(simd, 0.0);
                for slab in 0..slabs {
                    for_lanes!(lanes in (simd, SLAB.min(width - slab * SLAB)) {
                        sum = sum + lanes.at(tokens.offset(row, slab * SLAB)).load(values);
                    });
                }
                let mean = simd.reduce_sum_f32s(sum.1) / width as f32;

                let mut squares = splat(simd, 0.0);
                for slab in 0..slabs {
                    for_lanes!(lanes in (simd, SLAB.min(width - slab * SLAB)) {
                        let value = lanes.at(tokens.offset(row, slab * SLAB)).load(values);
                        let centred = value.plus(-mean, lanes.load(&ones));
                        squares = centred.mul_add(centred, squares);
                    });
                }
                let scale = (simd.reduce_sum_f32s(squares.1) / width as f32 + self.epsilon).sqrt().recip();

                for slab in 0..slabs {
                    for_lanes!(lanes in (simd, SLAB.min(width - slab * SLAB)) {
                        let at = lanes.at(tokens.offset(row, slab * SLAB));
                        let column = lanes.at(slab * SLAB);
                        let standardised = (at.load(values) - mean) * scale;
                        at.store(out, standardised.mul_add(column.load(weight), column.load(bias)));
                    });
                }
            }
        });
        normalised
    }
}
