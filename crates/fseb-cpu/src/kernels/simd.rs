//! Vectors with operators, over pulp's instruction sets.
//!
//! Code runs with an instruction set only if it is inlined into [`vectorized!`]. So all that touches a [`Vector`]
//! is `#[inline(always)]`, and uses loops where a closure or an iterator adapter might not be inlined.

use std::any::TypeId;
use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

use crate::Engine;

/// An instruction set that this machine has.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    #[cfg(target_feature = "simd128")]
    Simd128(pulp::wasm::Simd128),
    Portable(pulp::Scalar128b),
}

impl Isa {
    pub(crate) fn of(engine: Engine) -> Option<Self> {
        match engine {
            #[cfg(target_arch = "x86_64")]
            Engine::Avx512 => pulp::x86::V4::try_new().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            Engine::Avx2 => pulp::x86::V3::try_new().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            Engine::Neon => pulp::aarch64::Neon::try_new().map(Self::Neon),
            #[cfg(target_feature = "simd128")]
            Engine::Simd128 => pulp::wasm::Simd128::try_new().map(Self::Simd128),
            Engine::Portable => Some(Self::Portable(pulp::Scalar128b)),
            _ => None,
        }
    }
}

/// Evaluates an expression with `$simd` bound to the token of an [`Isa`].
macro_rules! with_simd {
    ($isa:expr, |$simd:ident| $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::kernels::Isa::Avx512($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::kernels::Isa::Avx2($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::kernels::Isa::Neon($simd) => $body,
            #[cfg(target_feature = "simd128")]
            $crate::kernels::Isa::Simd128($simd) => $body,
            $crate::kernels::Isa::Portable($simd) => $body,
        }
    };
}

/// Compiles a block with the instructions of `$simd`.
macro_rules! vectorized {
    ($simd:expr, $body:expr) => {
        $crate::kernels::simd::vectorize(
            $simd,
            #[inline(always)]
            move || $body,
        )
    };
}

/// Runs a block for each [`Lanes`] of a row of `$len` values. The last, partial one gets a copy of its own.
macro_rules! for_lanes {
    ($lanes:ident in ($simd:expr, $len:expr) $body:block) => {{
        let (len, width) = ($len, $crate::kernels::simd::width($simd));
        let mut start = 0;
        while start + width <= len {
            let $lanes = $crate::kernels::simd::Lanes::<_, true>::new($simd, start, width);
            $body
            start += width;
        }
        if start < len {
            let $lanes = $crate::kernels::simd::Lanes::<_, false>::new($simd, start, len - start);
            $body
        }
    }};
}

/// The bound makes `body` an `FnOnce` outright. Any other closure is called through a shim that may not be inlined.
#[inline(always)]
pub(super) fn vectorize<S: Simd, R>(simd: S, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

#[inline(always)]
pub(super) fn width<S: Simd>(_: S) -> usize {
    S::F32_LANES
}

/// The part of a row that one vector covers: all its lanes if `FULL`.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S, const FULL: bool> {
    simd: S,
    start: usize,
    len: usize,
}

impl<S: Simd, const FULL: bool> Lanes<S, FULL> {
    #[inline(always)]
    pub(super) fn new(simd: S, start: usize, len: usize) -> Self {
        Self { simd, start, len }
    }

    /// These lanes of the row that begins at `offset`.
    #[inline(always)]
    pub(super) fn at(self, offset: usize) -> Self {
        Self { start: self.start + offset, ..self }
    }

    #[inline(always)]
    pub(super) fn load(self, row: &[f32]) -> Vector<S> {
        let values = &row[self.start..self.start + self.len];
        match FULL {
            true => Vector(self.simd, bytemuck::pod_read_unaligned(bytemuck::cast_slice(values))),
            false => Vector(self.simd, self.simd.partial_load_f32s(values)),
        }
    }

    #[inline(always)]
    pub(super) fn store(self, row: &mut [f32], vector: Vector<S>) {
        let values = &mut row[self.start..self.start + self.len];
        match FULL {
            true => values.copy_from_slice(bytemuck::cast_slice(std::slice::from_ref(&vector.1))),
            false => self.simd.partial_store_f32s(values, vector.1),
        }
    }

    #[inline(always)]
    pub(super) fn prefetch(self, row: *const f32) {
        super::prefetch::fetch(row.wrapping_add(self.start));
    }

    #[inline(always)]
    pub(super) fn add_to(self, row: &mut [f32], vector: Vector<S>) {
        self.store(row, self.load(row) + vector);
    }
}

/// Aligned, so that one which is spilled to the stack does not straddle two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Vector<S: Simd>(pub S, pub S::f32s);

#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, value: f32) -> Vector<S> {
    Vector(simd, simd.splat_f32s(value))
}

/// `a · b + c`. Pulp's portable vectors, and those of WebAssembly, would fuse it in software, which is a hundred times slower.
#[inline(always)]
pub(super) fn mul_add<S: Simd>(simd: S, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
    let is_portable = TypeId::of::<S>() == TypeId::of::<pulp::Scalar128b>();
    #[cfg(target_feature = "simd128")]
    if is_portable {
        return bytemuck::cast(rounded_once(bytemuck::cast([a, b, c])));
    }
    match is_portable || cfg!(target_family = "wasm") {
        true => simd.add_f32s(simd.mul_f32s(a, b), c),
        false => simd.mul_add_e_f32s(a, b, c),
    }
}

/// `a · b + c` in `f64`, where the product is exact. It differs from the fused result about once in a billion times.
#[cfg(target_feature = "simd128")]
#[inline(always)]
fn rounded_once(operands: [std::arch::wasm32::v128; 3]) -> std::arch::wasm32::v128 {
    use std::arch::wasm32::*;

    let of_low_half = |[a, b, c]: [v128; 3]| {
        let product = f64x2_mul(f64x2_promote_low_f32x4(a), f64x2_promote_low_f32x4(b));
        f32x4_demote_f64x2_zero(f64x2_add(product, f64x2_promote_low_f32x4(c)))
    };
    let high_halves = operands.map(|vector| i64x2_shuffle::<1, 1>(vector, vector));
    i64x2_shuffle::<0, 2>(of_low_half(operands), of_low_half(high_halves))
}

impl<S: Simd> Vector<S> {
    /// `self · factor + term`, fused where that is fast.
    #[inline(always)]
    pub(super) fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, mul_add(self.0, self.1, factor.1, term.1))
    }

    /// `self + factor · other`.
    #[inline(always)]
    pub(super) fn plus(self, factor: f32, other: Self) -> Self {
        other.mul_add(splat(self.0, factor), self)
    }

    #[inline(always)]
    pub(super) fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f32s(self.1))
    }

    /// `then` in the lanes where `self > other`, and `otherwise` in the rest, NaNs among them.
    #[inline(always)]
    pub(super) fn if_above(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(self.0, self.0.select_f32s(self.0.greater_than_f32s(self.1, other.1), then.1, otherwise.1))
    }

    /// `then` in the lanes where `self == other`, and `otherwise` in the rest.
    #[inline(always)]
    pub(super) fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(self.0, self.0.select_f32s(self.0.equal_f32s(self.1, other.1), then.1, otherwise.1))
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $trait for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }

        impl<S: Simd> $trait<f32> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(splat(self.0, other))
            }
        }
    };
}

operator!(Add, add, add_f32s);
operator!(Sub, sub, sub_f32s);
operator!(Mul, mul, mul_f32s);
operator!(Div, div, div_f32s);
