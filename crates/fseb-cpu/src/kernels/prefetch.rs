//! Fetches what a kernel needs next while the processor is busy multiplying.
//!
//! Winograd's method alternates between transforms that wait for memory and products that need none. The hardware
//! cannot see across that, so the products ask for a few lines of the next transform at each of their tiles.

use super::buffer::LINE;

/// Runs of `run` values that begin `stride` apart.
pub(super) struct Prefetch<'a> {
    rest: &'a [f32],
    run: usize,
    stride: usize,
    runs_a_step: usize,
}

impl<'a> Prefetch<'a> {
    /// Spreads the runs of `values` over `steps`.
    pub(super) fn new(values: &'a [f32], run: usize, stride: usize, steps: usize) -> Self {
        Self { rest: values, run, stride, runs_a_step: values.len().div_ceil(stride).div_ceil(steps) }
    }

    #[inline(always)]
    pub(super) fn step(&mut self) {
        for _ in 0..self.runs_a_step {
            let (run, mut at) = (&self.rest[..self.run.min(self.rest.len())], 0);
            while let Some(value) = run.get(at) {
                fetch(value);
                at += LINE;
            }
            self.rest = self.rest.get(self.stride..).unwrap_or_default();
        }
    }
}

/// Asks for the cache line of a value, which need not exist.
#[inline(always)]
pub(super) fn fetch(_value: *const f32) {
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code)]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither faults nor changes memory.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_value.cast());
    }
}
