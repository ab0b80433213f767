//! Layer normalisation for training, on tokens that are stored row by row.

use pulp::Simd;
use rayon::prelude::*;

use crate::kernels::Isa;
use crate::kernels::buffer::Buffer;
use crate::kernels::simd::splat;

/// The number of tokens of a task.
const TASK_ROWS: usize = 64;

/// What the backward pass needs.
#[derive(Debug)]
pub(crate) struct Saved {
    standardised: Buffer,
    /// One over the standard deviation of each token.
    scales: Vec<f32>,
}

pub(crate) fn forward(isa: Isa, tokens: &[f32], weight: &[f32], bias: &[f32], epsilon: f32) -> (Buffer, Saved) {
    let width = weight.len();
    let task = TASK_ROWS * width;
    let mut output = Buffer::new(tokens.len());
    let mut standardised = Buffer::new(tokens.len());
    let mut scales = vec![0.0; tokens.len() / width];
    let outputs = (output.par_chunks_mut(task), standardised.par_chunks_mut(task), scales.par_chunks_mut(TASK_ROWS));
    tokens.par_chunks(task).zip(outputs).for_each(|(tokens, (output, standardised, scales))| {
        for (row, scale) in scales.iter_mut().enumerate() {
            let columns = row * width..(row + 1) * width;
            let standardised = &mut standardised[columns.clone()];
            with_simd!(isa, |simd| {
                *scale = standardise(simd, &tokens[columns.clone()], epsilon, standardised);
                scale_and_shift(simd, standardised, weight, bias, &mut output[columns]);
            });
        }
    });
    (output, Saved { standardised, scales })
}

/// Turns the gradient of the output into that of the tokens, and returns those of the weight and the bias.
pub(crate) fn backward(isa: Isa, saved: &Saved, weight: &[f32], gradient: &mut [f32]) -> [Vec<f32>; 2] {
    let width = weight.len();
    let task = TASK_ROWS * width;
    let tasks =
        (gradient.par_chunks_mut(task), saved.standardised.par_chunks(task), saved.scales.par_chunks(TASK_ROWS));
    let of_tasks = tasks.into_par_iter().map(|(gradient, standardised, scales)| {
        let mut sums = [vec![0.0; width], vec![0.0; width]];
        for ((gradient, standardised), &scale) in gradient.chunks_mut(width).zip(standardised.chunks(width)).zip(scales)
        {
            with_simd!(isa, |simd| pass_back(simd, gradient, standardised, scale, weight, &mut sums));
        }
        sums
    });

    let mut totals = [vec![0.0; width], vec![0.0; width]];
    for sums in of_tasks.collect::<Vec<_>>() {
        for (totals, sums) in totals.iter_mut().zip(sums) {
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
    }
    totals
}

/// Writes one token with a mean of 0 and a variance of 1, and returns the factor that it took.
fn standardise<S: Simd>(simd: S, token: &[f32], epsilon: f32, out: &mut [f32]) -> f32 {
    let width = token.len();
    vectorized!(simd, {
        let mut sum = splat(simd, 0.0);
        for_lanes!(lanes in (simd, width) {
            sum = sum + lanes.load(token);
        });
        let mean = simd.reduce_sum_f32s(sum.1) / width as f32;

        let mut squares = splat(simd, 0.0);
        for_lanes!(lanes in (simd, width) {
            lanes.store(out, lanes.load(token) - mean);
            // A partial vector is loaded again, so that its spare lanes are zeros.
            let centred = lanes.load(out);
            squares = centred.mul_add(centred, squares);
        });
        let scale = (simd.reduce_sum_f32s(squares.1) / width as f32 + epsilon).sqrt().recip();
        for_lanes!(lanes in (simd, width) {
            lanes.store(out, lanes.load(out) * scale);
        });
        scale
    })
}

fn scale_and_shift<S: Simd>(simd: S, standardised: &[f32], weight: &[f32], bias: &[f32], out: &mut [f32]) {
    vectorized!(simd, {
        for_lanes!(lanes in (simd, out.len()) {
            lanes.store(out, lanes.load(standardised).mul_add(lanes.load(weight), lanes.load(bias)));
        });
    });
}

/// Passes the gradient of one token back, and adds its part to those of the weight and the bias.
fn pass_back<S: Simd>(
    simd: S,
    gradient: &mut [f32],
    standardised: &[f32],
    scale: f32,
    weight: &[f32],
    [of_weight, of_bias]: &mut [Vec<f32>; 2],
) {
    let width = weight.len();
    vectorized!(simd, {
        let mut sum = splat(simd, 0.0);
        let mut weighted_sum = splat(simd, 0.0);
        for_lanes!(lanes in (simd, width) {
            let of_output = lanes.load(gradient);
            let value = lanes.load(standardised);
            lanes.add_to(of_weight, of_output * value);
            lanes.add_to(of_bias, of_output);
            let of_value = of_output * lanes.load(weight);
            lanes.store(gradient, of_value);
            sum = sum + of_value;
            weighted_sum = of_value.mul_add(value, weighted_sum);
        });

        // The standardised token cannot change its mean or its length, so those two parts of its gradient are taken out.
        let mean = simd.reduce_sum_f32s(sum.1) / width as f32;
        let along_token = simd.reduce_sum_f32s(weighted_sum.1) / width as f32;
        for_lanes!(lanes in (simd, width) {
            let across = (lanes.load(gradient) - mean).plus(-along_token, lanes.load(standardised));
            lanes.store(gradient, across * scale);
        });
    });
}
