use pulp::Simd;
use rayon::prelude::*;

use super::Isa;
use super::activation::exp;
use super::pack::TASK_VALUES;

/// `exp(ln_scale)·noise`.
pub(crate) fn scale(isa: Isa, ln_scale: &[f32], noise: &[f32], scaled: &mut [f32]) {
    let tasks = (ln_scale.par_chunks(TASK_VALUES), noise.par_chunks(TASK_VALUES), scaled.par_chunks_mut(TASK_VALUES));
    with_simd!(isa, |simd| tasks
        .into_par_iter()
        .for_each(|(ln_scale, noise, scaled)| part(simd, ln_scale, noise, scaled)));
}

fn part<S: Simd>(simd: S, ln_scale: &[f32], noise: &[f32], scaled: &mut [f32]) {
    vectorized!(simd, {
        for_lanes!(lanes in (simd, noise.len()) {
            lanes.store(scaled, exp(lanes.load(ln_scale)) * lanes.load(noise));
        });
    });
}

pub(crate) fn multiply(left: &[f32], right: &[f32], product: &mut [f32]) {
    let tasks = (left.par_chunks(TASK_VALUES), right.par_chunks(TASK_VALUES), product.par_chunks_mut(TASK_VALUES));
    tasks.into_par_iter().for_each(|(left, right, product)| {
        product.iter_mut().zip(left).zip(right).for_each(|((product, left), right)| *product = left * right);
    });
}
