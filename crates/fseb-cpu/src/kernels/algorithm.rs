//! The choice of algorithm for a product.

use pulp::Simd;

use super::buffer::Buffer;
use super::product::{Epilogue, Product};
use super::{direct, winograd};

impl Product {
    /// The output, and what `epilogue` made of each run of it, in order.
    pub(super) fn forward<S: Simd, R: Send>(
        &self,
        simd: S,
        input: &[f32],
        weights: &[f32],
        epilogue: &impl Epilogue<R>,
    ) -> (Buffer, Vec<R>) {
        match winograd::Tiling::of(self) {
            Some(tiling) => winograd::forward(simd, self, tiling, input, weights, epilogue),
            None => direct::forward(simd, self, input, weights, epilogue),
        }
    }

    pub(super) fn input_gradient<S: Simd>(&self, simd: S, gradient: &[f32], weights: &[f32]) -> Buffer {
        match winograd::Tiling::of(self) {
            Some(tiling) => winograd::input_gradient(simd, self, tiling, gradient, weights),
            None => direct::input_gradient(simd, self, gradient, weights),
        }
    }

    pub(super) fn weight_gradient<S: Simd>(&self, simd: S, gradient: &[f32], input: &[f32]) -> Buffer {
        match winograd::Tiling::of(self) {
            Some(tiling) => winograd::weight_gradient(simd, self, tiling, gradient, input),
            None => direct::weight_gradient(simd, self, gradient, input),
        }
    }
}
