use std::hint::black_box;

use super::Isa;
use super::simd::{splat, width};
use crate::Engine;

/// Runs `rounds` of independent multiply-adds in registers, and returns how many of single values that was.
///
/// Timed, this is the peak of one core, against which the kernels can be judged. It is `None` for an engine that
/// has no kernels here.
pub fn multiply_adds(engine: Engine, rounds: u64) -> Option<u64> {
    const CHAINS: usize = 12;
    Some(with_simd!(Isa::of(engine)?, |simd| vectorized!(simd, {
        let (factor, term) = (splat(simd, black_box(0.5)), splat(simd, black_box(1.0)));
        let mut chains = black_box([term; CHAINS]);
        for _ in 0..rounds {
            for chain in &mut chains {
                *chain = chain.mul_add(factor, term);
            }
        }
        black_box(chains);
        rounds.saturating_mul((CHAINS * width(simd)) as u64)
    })))
}
