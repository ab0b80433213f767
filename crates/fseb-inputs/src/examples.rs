//! The examples that a model has seen, as hashes, and which of its networks held each one out.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use fseb_table::{Values, category_key};
use serde::{Deserialize, Serialize};

use crate::table::keys::mixed;

/// It stands for the fold of an example that every network trained on.
const NEVER_HELD_OUT: u8 = u8::MAX;

/// The examples of a training. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeenExamples {
    /// Each example has eight bytes. They cover its inputs and not its label, which may since have been corrected.
    #[serde(with = "hex")]
    hashes: Vec<u8>,
    /// Each example has a byte for each round, which is the fold that held it out.
    #[serde(with = "hex")]
    folds: Vec<u8>,
    /// The number of folds in a round. It is 1 if all networks had the same split.
    pub folds_of_a_round: usize,
    /// The hashes of examples that this training lacked, but that a model before it trained on.
    #[serde(default, with = "hex", skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<u8>,
    /// The hashes of the names of the groups, of this training and of those before it.
    #[serde(default, with = "hex", skip_serializing_if = "Vec::is_empty")]
    groups: Vec<u8>,
}

fn to_bytes(hashes: impl IntoIterator<Item = u64>) -> Vec<u8> {
    hashes.into_iter().flat_map(u64::to_le_bytes).collect()
}

fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes))
}

impl SeenExamples {
    /// `rounds` has, for each round, the fold that held out each example.
    pub fn new(hashes: &[u64], rounds: &[Vec<Option<usize>>], folds_of_a_round: usize) -> Self {
        let folds = (0..hashes.len()).flat_map(|example| rounds.iter().map(move |round| round[example]));
        Self {
            hashes: to_bytes(hashes.iter().copied()),
            folds: folds.map(|fold| fold.map_or(NEVER_HELD_OUT, |fold| fold as u8)).collect(),
            folds_of_a_round,
            earlier: Vec::new(),
            groups: Vec::new(),
        }
    }

    /// Adds the names of the groups that the user gave.
    pub fn with_groups(self, names: &[&str]) -> Self {
        Self { groups: to_bytes(BTreeSet::from_iter(names.iter().map(|name| hash_of_name(name)))), ..self }
    }

    /// Adds what the `old` model trained on and this training lacks, since its networks began by knowing that.
    pub fn after(self, old: &Self) -> Self {
        let found: HashSet<_> = old.find(&Vec::from_iter(from_bytes(&self.hashes))).into_iter().flatten().collect();
        let is_lacking = |&(example, _): &(usize, u64)| old.was_trained_on(example) && !found.contains(&example);
        Self {
            earlier: to_bytes(old.all_hashes().enumerate().filter(is_lacking).map(|(_, hash)| hash)),
            groups: to_bytes(BTreeSet::from_iter(from_bytes(&self.groups).chain(from_bytes(&old.groups)))),
            ..self
        }
    }

    /// Whether any network, or one that it began as, trained on this example.
    pub fn was_trained_on(&self, example: usize) -> bool {
        self.folds_of_a_round > 1 || self.fold(example, 0).is_none()
    }

    /// The [hashes](hash_of_name) of the names of its groups.
    pub fn groups(&self) -> HashSet<u64> {
        from_bytes(&self.groups).collect()
    }

    /// The number of examples of this training. Those of earlier ones have the indices from this on.
    pub fn count(&self) -> usize {
        self.hashes.len() / size_of::<u64>()
    }

    /// The number of rounds.
    pub fn rounds(&self) -> usize {
        self.folds.len().checked_div(self.count()).unwrap_or(0)
    }

    /// Whether its parts fit each other.
    pub fn is_valid(&self) -> bool {
        let is_known = |&fold: &u8| fold == NEVER_HELD_OUT || usize::from(fold) < self.folds_of_a_round;
        self.rounds() > 0 && self.folds.len() == self.rounds() * self.count() && self.folds.iter().all(is_known)
    }

    /// The fold that held this example out in this round, if any did.
    pub fn fold(&self, example: usize, round: usize) -> Option<usize> {
        let fold = self.folds.get(example * self.rounds() + round)?;
        (*fold != NEVER_HELD_OUT).then_some(usize::from(*fold))
    }

    /// Finds the example that each of these hashes is. One that was seen twice is found up to twice.
    pub fn find(&self, hashes: &[u64]) -> Vec<Option<usize>> {
        let mut examples = self.by_hash();
        hashes.iter().map(|hash| examples.get_mut(hash)?.pop_front()).collect()
    }

    /// Whether more of these examples were seen than chance explains. In a table of a few categories, many new rows equal old
    /// ones, and about as many of the old rows then equal each other.
    pub fn are_reused(&self, found: usize, among: usize) -> bool {
        let repeated: usize = self.by_hash().values().map(VecDeque::len).filter(|&count| count > 1).sum();
        let by_chance = among as f64 * repeated as f64 / self.all_hashes().count() as f64;
        found as f64 > by_chance + 3.0 * (by_chance + 1.0).sqrt()
    }

    fn all_hashes(&self) -> impl Iterator<Item = u64> {
        from_bytes(&self.hashes).chain(from_bytes(&self.earlier))
    }

    fn by_hash(&self) -> HashMap<u64, VecDeque<usize>> {
        let mut examples = HashMap::<_, VecDeque<_>>::new();
        for (example, hash) in self.all_hashes().enumerate() {
            examples.entry(hash).or_default().push_back(example);
        }
        examples
    }
}

/// A hash that is the same in every release.
pub fn hash_of_bytes(bytes: &[u8]) -> u64 {
    let word = |chunk: &[u8]| chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks(8).fold(bytes.len() as u64, |hash, chunk| mixed(hash ^ word(chunk)).wrapping_add(1))
}

/// Hashes a name, whatever its spelling.
pub fn hash_of_name(name: &str) -> u64 {
    hash_of_bytes(category_key(name).as_bytes())
}

/// Hashes each row of these columns. A number counts in single precision, and a name whatever its spelling, so that a table
/// may be saved in another way.
pub fn row_hashes(columns: &[&Values], rows: usize) -> Vec<u64> {
    let mut hashes = vec![0_u64; rows];
    for values in columns {
        let of_names = match values {
            Values::Names { names, .. } => names.iter().map(|name| hash_of_name(name)).collect(),
            Values::Numbers(_) => Vec::new(),
        };
        for (row, hash) in hashes.iter_mut().enumerate() {
            // Adding 0 turns −0 into 0. A missing value is hashed as an empty name is.
            let number = values.number(row) as f32 + 0.0;
            let of_number = if number.is_nan() { 0 } else { u64::from(number.to_bits()) + 1 };
            *hash = mixed(*hash ^ values.code(row).map_or(of_number, |code| of_names[code])).wrapping_add(1);
        }
    }
    hashes
}
