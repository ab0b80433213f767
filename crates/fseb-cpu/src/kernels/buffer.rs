//! Aligned memory that is used again.
//!
//! A training step frees and allocates the same large blocks as the one before. The system's allocator hands
//! such blocks back to the kernel, and faulting them in again costs as much as the arithmetic on them.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

const LINE: usize = 16;

/// Blocks of fewer lines come straight from the allocator.
const POOLED_FROM: usize = 64;

/// A cache line.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

#[expect(unsafe_code)]
// SAFETY: a `Line` is 64 bytes of `f32`, for which zeros are valid.
unsafe impl bytemuck::Zeroable for Line {}
#[expect(unsafe_code)]
// SAFETY: its size equals its alignment, so it has no padding, and every bit pattern is an `f32`.
unsafe impl bytemuck::Pod for Line {}

/// Free blocks, the longest unused first. With those in use, they never exceed 5/4 of the most that was in use.
struct Pool {
    free: Vec<Vec<Line>>,
    in_use: usize,
    most_in_use: usize,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), in_use: 0, most_in_use: 0 });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    /// A free block of this size; or, making room for a new one, none.
    fn take(&mut self, lines: usize) -> Option<Vec<Line>> {
        self.in_use += lines;
        self.most_in_use = self.most_in_use.max(self.in_use);
        if let Some(index) = self.free.iter().rposition(|block| block.len() == lines) {
            return Some(self.free.remove(index));
        }
        let mut held = self.in_use + self.free.iter().map(Vec::len).sum::<usize>();
        while held > self.most_in_use / 4 * 5 + 3 {
            held -= self.free.remove(0).len();
        }
        None
    }
}

/// Frees the memory that the kernels keep for reuse, which is up to a quarter more than they ever used at once.
pub fn release_memory() {
    let mut pool = pool();
    pool.free.clear();
    pool.most_in_use = pool.in_use;
}

/// Values on a cache line's boundary.
#[derive(Debug)]
pub(crate) struct Buffer {
    lines: Vec<Line>,
    len: usize,
}

impl Buffer {
    /// `len` arbitrary values.
    pub(crate) fn new(len: usize) -> Self {
        let lines = len.div_ceil(LINE);
        // Eight sizes to an octave, so that blocks of nearly one size serve each other.
        let lines = lines.next_multiple_of((lines.next_power_of_two() / 16).max(1));
        let reused = if lines >= POOLED_FROM { pool().take(lines) } else { None };
        Self { lines: reused.unwrap_or_else(|| vec![Line([0.0; LINE]); lines]), len }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.lines.len() >= POOLED_FROM {
            let mut pool = pool();
            pool.in_use -= self.lines.len();
            pool.free.push(std::mem::take(&mut self.lines));
        }
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ever_new_sizes_do_not_make_the_pool_grow_without_bound() {
        let mut pool = Pool { free: Vec::new(), in_use: 0, most_in_use: 0 };
        for lines in (1..200).rev() {
            assert!(pool.take(lines).is_none());
            pool.in_use -= lines;
            pool.free.push(vec![Line([0.0; LINE]); lines]);
            assert!(pool.free.iter().map(Vec::len).sum::<usize>() <= 199 * 5 / 4);
        }
        assert!(pool.take(1).is_some());
    }
}
