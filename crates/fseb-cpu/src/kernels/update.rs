use pulp::Simd;
use rayon::prelude::*;

use super::Isa;
use super::pack::TASK_VALUES;
use crate::definitions::update::Update;
use crate::{AdamWStep, SgdStep};

const TASK: usize = 2 * TASK_VALUES;

/// Updates `state`, which holds the parameter and then the optimiser's own values for it.
pub(crate) fn update(isa: Isa, update: Update, gradient: &[f32], state: &mut [&mut [f32]]) {
    with_simd!(isa, |simd| match (update, &mut *state) {
        (Update::Sgd(step), [parameter, velocity]) => {
            (gradient.par_chunks(TASK), parameter.par_chunks_mut(TASK), velocity.par_chunks_mut(TASK))
                .into_par_iter()
                .for_each(|(gradient, parameter, velocity)| sgd(simd, step, gradient, [parameter, velocity]));
        }
        (Update::AdamW(step), [parameter, mean, square]) => {
            (
                gradient.par_chunks(TASK),
                parameter.par_chunks_mut(TASK),
                mean.par_chunks_mut(TASK),
                square.par_chunks_mut(TASK),
            )
                .into_par_iter()
                .for_each(|(gradient, parameter, mean, square)| adamw(simd, step, gradient, [parameter, mean, square]));
        }
        _ => unreachable!("each step passes its own state"),
    });
}

fn sgd<S: Simd>(simd: S, step: SgdStep, gradients: &[f32], [parameters, velocities]: [&mut [f32]; 2]) {
    vectorized!(simd, {
        for_lanes!(lanes in (simd, gradients.len()) {
            let parameter = lanes.load(parameters);
            let gradient = lanes.load(gradients).plus(step.l2, parameter);
            let velocity = gradient.plus(step.momentum, lanes.load(velocities));
            let direction = if step.nesterov { gradient.plus(step.momentum, velocity) } else { velocity };
            lanes.store(velocities, velocity);
            lanes.store(parameters, parameter.plus(-step.learning_rate, direction));
        });
    });
}

fn adamw<S: Simd>(simd: S, step: AdamWStep, gradients: &[f32], [parameters, means, squares]: [&mut [f32]; 3]) {
    let ([first, second], [shrink, rate, unbias]) = (step.betas, step.factors());
    vectorized!(simd, {
        for_lanes!(lanes in (simd, gradients.len()) {
            let parameter = lanes.load(parameters);
            let gradient = lanes.load(gradients).plus(step.l2, parameter);
            let mean = (lanes.load(means) * first).plus(1.0 - first, gradient);
            let square = (lanes.load(squares) * second).plus(1.0 - second, gradient * gradient);
            lanes.store(means, mean);
            lanes.store(squares, square);
            lanes.store(parameters, (parameter * shrink).plus(-rate, mean / (square.sqrt() * unbias + step.epsilon)));
        });
    });
}
