//! The values of a key that training had, such as its patients.

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

/// A new value passes for a known one about once in 2,000.
const BITS_PER_KEY: usize = 16;
/// This many bits of the filter stand for each value of a key.
pub const KEY_HASHES: u64 = 11;
/// Each step of [`mixed`] takes the exclusive or with the bits shifted right by the first, and multiplies by the second.
pub const MIXING_STEPS: [(u32, u64); 3] = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];

/// The columns on whose values a model's scores depend, and a Bloom filter of the values that it trained on. The filter
/// holds no value itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownKeys {
    /// The indices of the features that make up the key.
    pub features: Vec<usize>,
    /// The bits of the filter, from the lowest of the first byte on.
    #[serde(with = "hex")]
    pub filter: Vec<u8>,
}

/// The finaliser of SplitMix64, which is the same in every release.
pub fn mixed(bits: u64) -> u64 {
    MIXING_STEPS.into_iter().fold(bits, |bits, (shift, factor)| (bits ^ (bits >> shift)).wrapping_mul(factor))
}

/// Hashes these cells of a compact row.
fn hash_of(features: &[usize], row: ArrayView1<f32>) -> u64 {
    // Adding 0 turns −0 into 0, and a NaN may have any bits.
    let bits = |cell: f32| if cell.is_nan() { u32::MAX } else { (cell + 0.0).to_bits() };
    features.iter().fold(1, |hash, &feature| mixed(hash ^ u64::from(bits(row[feature]))).wrapping_add(1))
}

/// The bits of a filter of so many bytes that stand for a hash, each as its byte and its mask.
fn places(hash: u64, bytes: usize) -> impl Iterator<Item = (usize, u8)> {
    let bits = (0..KEY_HASHES).map(move |index| mixed(hash.wrapping_add(index)) % (8 * bytes as u64));
    bits.map(|bit| ((bit / 8) as usize, 1 << (bit % 8)))
}

impl KnownKeys {
    /// Takes the [compact](super::schema::Schema::compact) rows of training.
    pub fn new<'a>(features: Vec<usize>, rows: impl Iterator<Item = ArrayView1<'a, f32>>) -> Self {
        let mut hashes: Vec<_> = rows.map(|row| hash_of(&features, row)).collect();
        hashes.sort_unstable();
        hashes.dedup();
        let mut filter = vec![0; hashes.len().max(32) * BITS_PER_KEY / 8];
        for hash in hashes {
            places(hash, filter.len()).for_each(|(byte, mask)| filter[byte] |= mask);
        }
        Self { features, filter }
    }

    /// Whether training had the key of this compact row.
    pub fn has(&self, row: ArrayView1<f32>) -> bool {
        places(hash_of(&self.features, row), self.filter.len()).all(|(byte, mask)| self.filter[byte] & mask != 0)
    }

    pub(crate) fn suits(&self, features: usize) -> bool {
        !self.filter.is_empty() && self.features.iter().all(|&feature| feature < features)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn every_key_of_training_is_known_and_hardly_any_other() {
        let rows = Array2::from_shape_fn((20_000, 3), |(row, column)| [row % 100, 7, row / 100][column] as f32);
        let known = KnownKeys::new(vec![0, 2], rows.outer_iter().take(10_000));
        assert!(rows.outer_iter().take(10_000).all(|row| known.has(row)));
        assert!(rows.outer_iter().skip(10_000).filter(|&row| known.has(row)).count() < 15);
    }
}
