use pulp::Simd;

use super::simd::{Lanes, Vector, splat};
use crate::Activation;

/// The activation of `x`. A NaN stays one, so that a broken run shows in its loss.
#[inline(always)]
fn activate<S: Simd>(activation: Activation, x: Vector<S>) -> Vector<S> {
    let zero = splat(x.0, 0.0);
    match activation {
        Activation::Identity => x,
        Activation::Relu => zero.if_above(x, zero, x),
        Activation::Tanh => tanh(x),
        Activation::Elu => zero.if_above(x, exp_m1(x), x),
        Activation::Gelu => gelu_and_slope(x)[0],
    }
}

/// Whether the backward pass needs the activation's slopes to be saved. The others follow from the output.
pub(super) fn needs_slopes(activation: Activation) -> bool {
    activation == Activation::Gelu
}

/// Stores the activation of `x` in `output`. `slopes` is given only to an activation that [`needs_slopes`].
#[inline(always)]
pub(super) fn store_activated<S: Simd, const FULL: bool>(
    activation: Activation,
    x: Vector<S>,
    at: Lanes<S, FULL>,
    output: &mut [f32],
    slopes: Option<&mut [f32]>,
) {
    match slopes {
        Some(slopes) => {
            let [value, slope] = gelu_and_slope(x);
            at.store(output, value);
            at.store(slopes, slope);
        }
        None => at.store(output, activate(activation, x)),
    }
}

/// The gradient before the activation, from the one after it. `saved` is the activation's output, or its slope if it
/// [`needs_slopes`].
#[inline(always)]
pub(super) fn pass_back<S: Simd>(activation: Activation, gradient: Vector<S>, saved: Vector<S>) -> Vector<S> {
    let zero = splat(saved.0, 0.0);
    match activation {
        Activation::Identity => gradient,
        Activation::Relu => saved.if_above(zero, gradient, zero),
        Activation::Tanh => gradient - gradient * saved * saved,
        Activation::Elu => saved.if_above(zero, gradient, gradient.mul_add(saved, gradient)),
        Activation::Gelu => gradient * saved,
    }
}

/// `x·Φ(x)` and its derivative `Φ(x) + x·φ(x)`, which share one exponential.
///
/// The tail `1 − Φ(|x|)` is formula 26.2.17 of Abramowitz and Stegun, whose error is below 10⁻⁷.
#[inline(always)]
fn gelu_and_slope<S: Simd>(x: Vector<S>) -> [Vector<S>; 2] {
    /// `1/√(2π)`.
    const PEAK_DENSITY: f32 = 0.398_942_3;
    let simd = x.0;
    let zero = splat(simd, 0.0);
    let one = splat(simd, 1.0);

    let distance = x.if_above(zero, x, zero - x);
    // Far out the density is taken as 0, since subnormal numbers would slow down every later product.
    let density = distance.if_above(splat(simd, 6.0), zero, exp(x * x * -0.5) * PEAK_DENSITY);
    let t = one / one.plus(0.231_641_9, distance);
    let mut series = splat(simd, 1.330_274_5);
    for coefficient in [-1.821_255_9, 1.781_477_9, -0.356_563_78, 0.319_381_53] {
        series = series.mul_add(t, splat(simd, coefficient));
    }
    let tail = density * series * t;
    let below = x.if_above(zero, one - tail, tail);
    [x * below, x.mul_add(density, below)]
}

/// `tanh x = m / (m + 2)` with `m = e²ˣ − 1`, which keeps its relative accuracy near 0.
#[inline(always)]
fn tanh<S: Simd>(x: Vector<S>) -> Vector<S> {
    let m = exp_m1(x * 2.0);
    m / (m + 2.0)
}

#[inline(always)]
fn exp_m1<S: Simd>(x: Vector<S>) -> Vector<S> {
    let [power, excess] = split_exp(x);
    excess.mul_add(power, power - 1.0)
}

#[inline(always)]
pub(super) fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    let [power, excess] = split_exp(x);
    excess.mul_add(power, power)
}

/// `eˣ` as `2ⁿ·(1 + excess)`, with `x` held within ±80.
#[inline(always)]
fn split_exp<S: Simd>(x: Vector<S>) -> [Vector<S>; 2] {
    /// Adding this rounds to an integer `n`, and leaves `n + 127`, the exponent of `2ⁿ`, in the low bits.
    const ROUND: f32 = 12_582_912.0 + 127.0;
    let simd = x.0;
    let (low, high) = (splat(simd, -80.0), splat(simd, 80.0));
    let x = x.if_above(high, high, low.if_above(x, low, x));

    let rounded = splat(simd, ROUND).plus(std::f32::consts::LOG2_E, x);
    let exponent = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded.1), simd.splat_u32s(23));
    let power = Vector(simd, simd.transmute_f32s_u32s(exponent));
    let rest = x.plus(-std::f32::consts::LN_2, rounded - ROUND);

    // (eʳ − 1) / r by its Taylor series, for |r| ≤ ln 2 / 2.
    let mut series = splat(simd, 1.0 / 5040.0);
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0] {
        series = series.mul_add(rest, splat(simd, 1.0 / factorial));
    }
    [power, series * rest]
}
