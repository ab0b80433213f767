//! Aligned memory that is used again.
//!
//! A training step frees and allocates the same large blocks as the one before. The system's allocator hands
//! such blocks back to the kernel, and faulting them in again costs as much as the arithmetic on them.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use memmap2::MmapMut;

/// The values in a cache line.
pub(super) const LINE: usize = 16;
/// The values in a huge page of 2 MiB.
const HUGE_PAGE: usize = 1 << 19;
/// Blocks of fewer values come straight from the allocator.
const POOLED_FROM: usize = 1 << 10;

#[derive(Debug)]
enum Block {
    /// With a line to spare, so that it can be aligned.
    Heap(Vec<f32>),
    /// Huge pages spare the kernels most misses in the address cache, which are dear in a virtual machine.
    Mapped(MmapMut),
}

impl Block {
    /// The size of the block for `len` values. There are few sizes, so that blocks serve each other.
    fn size_for(len: usize) -> usize {
        let size = len.next_multiple_of((len.next_power_of_two() / 16).max(LINE));
        if size > HUGE_PAGE / 2 { size.next_multiple_of(HUGE_PAGE) } else { size }
    }

    fn new(size: usize) -> Self {
        match (size >= HUGE_PAGE).then(|| MmapMut::map_anon(size * size_of::<f32>())) {
            Some(Ok(pages)) => {
                // Only advice: without huge pages the memory works all the same.
                #[cfg(target_os = "linux")]
                let _ = pages.advise(memmap2::Advice::HugePage);
                Self::Mapped(pages)
            }
            _ => Self::Heap(vec![0.0; size + LINE]),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Heap(values) => values.len().saturating_sub(LINE),
            Self::Mapped(pages) => pages.len() / size_of::<f32>(),
        }
    }
}

/// How many values come before the first that begins a cache line.
fn misalignment(values: &[f32]) -> usize {
    (values.as_ptr().addr() / size_of::<f32>()).wrapping_neg() % LINE
}

/// Free blocks, the longest unused first. With those in use, they never exceed twice the most that was in use.
struct Pool {
    /// Each with the thread that last had it, in whose caches it may still be.
    free: Vec<(Block, ThreadId)>,
    in_use: usize,
    most_in_use: usize,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { free: Vec::new(), in_use: 0, most_in_use: 0 });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    /// A free block of this size or up to half more: this thread's own if possible, the smallest, the last used.
    fn take(&mut self, size: usize) -> Block {
        let (this_thread, sizes) = (thread::current().id(), size..=size / 2 * 3);
        let fitting = self.free.iter().enumerate().rev().filter(|(_, (block, _))| sizes.contains(&block.size()));
        let block = match fitting.min_by_key(|(_, (block, thread))| (*thread != this_thread, block.size())) {
            Some((index, _)) => self.free.remove(index).0,
            None => Block::new(size),
        };
        self.in_use += block.size();
        self.most_in_use = self.most_in_use.max(self.in_use);
        let mut held = self.in_use + self.free.iter().map(|(block, _)| block.size()).sum::<usize>();
        while held > 2 * self.most_in_use {
            held -= self.free.remove(0).0.size();
        }
        block
    }

    fn give_back(&mut self, block: Block) {
        self.in_use -= block.size();
        self.free.push((block, thread::current().id()));
    }
}

/// Frees the memory that the kernels keep for reuse, which is at most twice what they ever used at once.
pub fn release_memory() {
    let mut pool = pool();
    pool.free.clear();
    pool.most_in_use = pool.in_use;
}

/// Values on a cache line's boundary.
#[derive(Debug)]
pub(crate) struct Buffer {
    block: Block,
    len: usize,
    /// Whether the block goes back to the pool.
    is_pooled: bool,
}

// A buffer is lent to Burn, which sends it between threads without asking for these traits.
const _: () = {
    const fn is_shared_safely<T: Send + Sync>() {}
    is_shared_safely::<Buffer>();
};

impl Buffer {
    /// `len` arbitrary values.
    pub(crate) fn new(len: usize) -> Self {
        let size = Block::size_for(len);
        let is_pooled = size >= POOLED_FROM;
        Self { block: if is_pooled { pool().take(size) } else { Block::new(size) }, len, is_pooled }
    }

    /// `len` zeros with no room to spare, for weights that are kept.
    pub(crate) fn lasting(len: usize) -> Self {
        Self { block: Block::new(len), len, is_pooled: false }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.is_pooled {
            pool().give_back(std::mem::replace(&mut self.block, Block::Heap(Vec::new())));
        }
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        match &self.block {
            Block::Heap(values) => &values[misalignment(values)..][..self.len],
            Block::Mapped(pages) => &bytemuck::cast_slice(pages)[..self.len],
        }
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        match &mut self.block {
            Block::Heap(values) => {
                let start = misalignment(values);
                &mut values[start..][..self.len]
            }
            Block::Mapped(pages) => &mut bytemuck::cast_slice_mut(pages)[..self.len],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_of_every_kind_are_aligned_and_as_long_as_asked() {
        for len in [0, 1, 17, POOLED_FROM, HUGE_PAGE / 2, HUGE_PAGE + 1] {
            let buffer = Buffer::new(len);
            assert_eq!((buffer.as_ptr().addr() % 64, buffer.len()), (0, len));
        }
    }

    #[test]
    fn blocks_are_used_again_and_ever_new_sizes_do_not_pile_up() {
        let mut pool = Pool { free: Vec::new(), in_use: 0, most_in_use: 0 };
        for size in 100..300 {
            let block = pool.take(size);
            pool.give_back(block);
            assert!(pool.free.iter().map(|(block, _)| block.size()).sum::<usize>() <= 2 * size);
        }
        assert_eq!(pool.take(280).size(), 298);
    }
}
