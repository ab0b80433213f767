use pulp::Simd;

use super::simd::{Vector, splat};
use crate::Activation;

/// The activation of `x`. A NaN stays one, so that a broken run shows in its loss.
#[inline(always)]
pub(super) fn activate<S: Simd>(activation: Activation, x: Vector<S>) -> Vector<S> {
    let zero = splat(x.0, 0.0);
    match activation {
        Activation::Identity => x,
        Activation::Relu => zero.if_above(x, zero, x),
        Activation::Tanh => tanh(x),
        Activation::Elu => zero.if_above(x, exp_m1(x), x),
    }
}

/// The gradient before the activation, from the one after it and the activation's output.
#[inline(always)]
pub(super) fn pass_back<S: Simd>(activation: Activation, gradient: Vector<S>, output: Vector<S>) -> Vector<S> {
    let zero = splat(output.0, 0.0);
    match activation {
        Activation::Identity => gradient,
        Activation::Relu => output.if_above(zero, gradient, zero),
        Activation::Tanh => gradient - gradient * output * output,
        Activation::Elu => output.if_above(zero, gradient, gradient.mul_add(output, gradient)),
    }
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
