//! The layer normalisation of a frozen block.

use pulp::Simd;

use super::slabs::{Row, SLAB, Slabs};
use crate::NormWeights;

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
                let mut sums = [0.0; SLAB];
                for slab in 0..slabs {
                    for_lanes!(lanes in (simd, SLAB.min(width - slab * SLAB)) {
                        lanes.add_to(&mut sums, lanes.at(tokens.offset(row, slab * SLAB)).load(values));
                    });
                }
                let mean = total(sums) / width as f32;

                let mut squares = [0.0; SLAB];
                for slab in 0..slabs {
                    for_lanes!(lanes in (simd, SLAB.min(width - slab * SLAB)) {
                        let value = lanes.at(tokens.offset(row, slab * SLAB)).load(values);
                        let centred = value - lanes.load(&ones) * mean;
                        lanes.add_to(&mut squares, centred * centred);
                    });
                }
                let scale = (total(squares) / width as f32 + self.epsilon).sqrt().recip();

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

/// Sums in an order that does not depend on the width of a vector, so that every instruction set gives the same bits.
#[inline(always)]
fn total(mut terms: Row) -> f32 {
    for half in [32, 16, 8, 4, 2, 1] {
        for index in 0..half {
            terms[index] += terms[half + index];
        }
    }
    terms[0]
}
