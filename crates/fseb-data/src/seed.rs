use std::convert::Infallible;

use rand::{Rng, SeedableRng, TryRng};
use rand_chacha::ChaCha8Rng;

/// The key to a family of independent random streams.
///
/// A stream is named by seed, ensemble member, rank, step and purpose, and not by what was drawn before it. So
/// any step can be replayed alone, on any thread, and one more draw in one place changes nothing elsewhere.
///
/// ```
/// use fseb_data::Seed;
/// use rand::RngExt;
///
/// let draw = |step| Seed::new(7).at(step).stream("noise").random::<u64>();
/// assert_eq!(draw(3), draw(3));
/// assert_ne!(draw(3), draw(4));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Seed {
    seed: u64,
    member: u32,
    rank: u32,
    step: u64,
    branch: u64,
}

impl Seed {
    /// The key of a run, at member, rank and step 0.
    pub const fn new(seed: u64) -> Self {
        Self { seed, member: 0, rank: 0, step: 0, branch: 0 }
    }

    /// The key of one member of an ensemble.
    #[must_use]
    pub const fn member(self, member: u32) -> Self {
        Self { member, ..self }
    }

    /// The key of one process of a distributed run.
    #[must_use]
    pub const fn rank(self, rank: u32) -> Self {
        Self { rank, ..self }
    }

    /// The key of one training step.
    #[must_use]
    pub const fn at(self, step: usize) -> Self {
        Self { step: step as u64, ..self }
    }

    /// The training step that this key is for. A transform that follows a [`Ramp`](crate::Ramp) goes by it.
    pub const fn step(self) -> usize {
        self.step as usize
    }

    /// An independent key for the `index`-th part of whatever this key drives. Forks can be nested.
    #[must_use]
    pub fn fork(self, purpose: &str, index: usize) -> Self {
        // Without the rank, so that `rank(0)` still leads back to what all processes share.
        let mut stream = self.rank(0).stream(purpose).0;
        stream.set_word_pos(2 * index as u128);
        Self { branch: stream.next_u64(), ..self }
    }

    /// The stream for one purpose, such as `"shuffle"`.
    pub fn stream(self, purpose: &str) -> Stream {
        let words = [self.seed, u64::from(self.member) << 32 | u64::from(self.rank), self.step, self.branch];
        let mut generator = ChaCha8Rng::from_seed(std::array::from_fn(|i| words[i / 8].to_le_bytes()[i % 8]));
        // FNV-1a, since the standard library's hash may change between releases.
        let hash = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        generator.set_stream(purpose.bytes().fold(0xcbf2_9ce4_8422_2325, hash));
        Stream(generator)
    }
}

/// A random generator for the `rand` crate, from [`Seed::stream`].
#[derive(Debug)]
pub struct Stream(ChaCha8Rng);

impl TryRng for Stream {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    #[inline]
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}
