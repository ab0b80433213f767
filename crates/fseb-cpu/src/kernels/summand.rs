//! The sum of a function of each value, with its derivatives.

use crate::Summand;

/// This many sums run side by side, so that the loop is vectorised.
const LANES: usize = 16;
/// So many values are added in `f32` before their sum joins the total.
const BLOCK: usize = 64 * LANES;

/// Returns the sum, and turns each value into the derivative at it.
pub(crate) fn differentiate(summand: Summand, values: &mut [f32]) -> f32 {
    let [linear, square, of_exp] = [summand.linear, summand.square, summand.exp_of_twice].map(|factor| factor as f32);
    let polynomial = |x: f32| (x * (linear + square * x), linear + 2.0 * square * x);
    if of_exp == 0.0 {
        return sum_and_replace(values, polynomial);
    }
    sum_and_replace(values, |x| {
        let (value, derivative) = polynomial(x);
        let exponential = of_exp * (2.0 * x).exp();
        (value + exponential, derivative + 2.0 * exponential)
    })
}

fn sum_and_replace(values: &mut [f32], term_and_derivative: impl Fn(f32) -> (f32, f32)) -> f32 {
    let mut total = 0.0;
    for block in values.chunks_mut(BLOCK) {
        let mut sums = [0.0; LANES];
        let mut add = |lanes: &mut [f32]| {
            for (value, sum) in lanes.iter_mut().zip(&mut sums) {
                let (term, derivative) = term_and_derivative(*value);
                *sum += term;
                *value = derivative;
            }
        };
        let (whole, rest) = block.as_chunks_mut::<LANES>();
        whole.iter_mut().for_each(|lanes| add(lanes));
        add(rest);
        total += f64::from(sums.iter().sum::<f32>());
    }
    total as f32
}
