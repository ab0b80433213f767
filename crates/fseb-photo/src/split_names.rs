//! Telling the folders of splits, such as `train/` and `seg_test/`, from those of classes.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Split {
    Training,
    Validation,
    Test,
}

impl Split {
    fn named(word: &str) -> Option<Self> {
        match word.to_lowercase().as_str() {
            "train" | "training" => Some(Self::Training),
            "val" | "valid" | "validation" | "dev" | "eval" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }

    /// The split that one word of a name such as `seg_train` or `Test Set` stands for.
    fn mentioned_in(name: &str) -> Option<Self> {
        let mut words = name.split(|character: char| !character.is_alphabetic());
        words.find_map(|word| Self::named(word.trim_end_matches("set").trim_end_matches("Set")))
    }
}

/// Whether a folder has a name such as `test` or `val`, which is more often that of held-out photos than of a class.
pub fn is_named_as_split(name: &str) -> bool {
    matches!(Split::named(name), Some(Split::Validation | Split::Test))
}

/// Finds the splits among the top folders, each of which is given with the names of its subfolders.
///
/// `train` may also be a class beside `bus`, and `test_tube` one beside `flask`. So a folder is a split only if its
/// subfolders and its neighbours say so too.
pub(super) fn splits_among<'a>(folders: &BTreeMap<&'a str, BTreeSet<&str>>) -> BTreeMap<&'a str, Split> {
    let may_train = |name: &str| Split::mentioned_in(name) == Some(Split::Training) && !folders[name].is_empty();
    let mut candidates: Vec<_> = folders.keys().copied().filter(|name| may_train(name)).collect();
    if candidates.iter().any(|name| Split::named(name).is_some()) {
        candidates.retain(|name| Split::named(name).is_some());
    }
    let classes: BTreeSet<_> = candidates.iter().flat_map(|name| &folders[name]).copied().collect();
    let is_plainly_named = candidates.iter().any(|name| Split::named(name).is_some());

    let mut splits: BTreeMap<_, _> = candidates.iter().map(|&name| (name, Split::Training)).collect();
    let mut is_confirmed = !candidates.is_empty() && candidates.len() == folders.len() && is_plainly_named;
    for (&name, subfolders) in folders.iter().filter(|(name, _)| !candidates.contains(name)) {
        let has_classes = !subfolders.is_disjoint(&classes);
        let split = Split::named(name).or(Split::mentioned_in(name).filter(|_| has_classes));
        let split = split.filter(|&split| split != Split::Training);
        splits.extend(split.map(|split| (name, split)));
        is_confirmed |= if is_plainly_named { has_classes || split.is_some() } else { has_classes && split.is_some() };
    }
    if is_confirmed {
        return splits;
    }

    // With no folder for training, held-out photos may still lie beside the classes, in subfolders of the same names.
    let holds_classes = |name: &str| folders[name].iter().any(|class| *class != name && folders.contains_key(class));
    let held_out = folders.keys().filter(|name| holds_classes(name));
    held_out
        .filter_map(|&name| Some((name, Split::mentioned_in(name).filter(|&split| split != Split::Training)?)))
        .collect()
}
