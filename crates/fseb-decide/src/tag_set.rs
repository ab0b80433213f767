//! Some of the tags of a model.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A model has at most this many tags.
pub const MAX_TAGS: usize = 256;
const WORD_BITS: usize = u32::BITS as usize;

/// Some [tags](crate::Task::tags), by their indices. In JSON it is the list of those.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct TagSet {
    words: [u32; MAX_TAGS / WORD_BITS],
    unknown: u32,
}

impl TagSet {
    /// Adds the tag of this index. One from [`MAX_TAGS`] on is [unknown](Self::unknown).
    pub fn insert(&mut self, tag: usize) {
        match self.words.get_mut(tag / WORD_BITS) {
            Some(word) => *word |= 1 << (tag % WORD_BITS),
            None => self.unknown += 1,
        }
    }

    /// The number of its tags that the model lacks. They have no index, and only the truth of a new example has any.
    pub fn unknown(self) -> usize {
        self.unknown as usize
    }

    /// Whether it has the tag of this index.
    pub fn contains(self, tag: usize) -> bool {
        self.words.get(tag / WORD_BITS).is_some_and(|word| word >> (tag % WORD_BITS) & 1 == 1)
    }

    /// The indices of its known tags, in rising order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..MAX_TAGS).filter(move |&tag| self.contains(tag))
    }

    /// The number of its tags, with the unknown ones.
    pub fn len(self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum::<usize>() + self.unknown()
    }

    /// Whether it has no tag.
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// Whether `other` has all of these tags, which it never does if one is unknown.
    pub fn is_subset(self, other: Self) -> bool {
        self.unknown == 0 && self.words.iter().zip(other.words).all(|(own, other)| own & !other == 0)
    }

    /// The names of its known tags, joined by `|`.
    pub fn joined(self, names: &[String]) -> String {
        Vec::from_iter(self.iter().filter_map(|tag| names.get(tag)).map(String::as_str)).join("|")
    }

    /// A hash of 24 bits, which an `f32` holds exactly.
    pub(crate) fn checksum(self) -> u32 {
        self.iter().fold(0_u32, |hash, tag| (hash ^ (tag as u32 + 1)).wrapping_mul(0x9E37_79B1)) >> 8
    }
}

impl FromIterator<usize> for TagSet {
    fn from_iter<I: IntoIterator<Item = usize>>(tags: I) -> Self {
        let mut set = Self::default();
        tags.into_iter().for_each(|tag| set.insert(tag));
        set
    }
}

impl Serialize for TagSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().chain(std::iter::repeat_n(MAX_TAGS, self.unknown())))
    }
}

impl<'de> Deserialize<'de> for TagSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<usize>::deserialize(deserializer).map(Self::from_iter)
    }
}
