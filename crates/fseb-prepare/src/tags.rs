//! The tags of the examples of a training, from the cells of its target.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use fseb_decide::{AnyTask, MAX_TAGS, TagSet, Tags, Target};
use fseb_error::{Error, Result};
use fseb_inputs::tag_sets_of;
use fseb_message::{Message, counted, listed, message};
use fseb_table::{Series, Values, category_key, is_list, split_tags};

use crate::labels::Labels;
use crate::log::Log;

/// A tag that fewer training examples have than this is seldom learned.
const FEWEST_EXAMPLES: usize = 5;

/// The names of the tags, and those that each example has.
#[derive(Debug, Clone)]
pub struct TagLabels {
    /// The names, in alphabetical order.
    pub names: Vec<String>,
    /// The tags of each example.
    pub sets: Vec<TagSet>,
}

impl TagLabels {
    /// Reads a column of categories, in which a missing value is an example without tags. The tags are those of its first
    /// `training_rows`. Unless `counts_case`, spellings that differ in letter case are one tag.
    pub fn read(target: &Series, training_rows: usize, counts_case: bool, log: &Log) -> Result<Self> {
        let name = target.name();
        let names = tag_names(target.values(), training_rows, counts_case);
        if names.is_empty() {
            return Err(Error::Unfit(message!["the target {name:?} has no tags"]));
        }
        if names.len() > MAX_TAGS {
            let count = names.len();
            let cause = message!["the target {name:?} has {count} tags, and the limit is {MAX_TAGS}"];
            return Err(Error::Unfit(cause.with_help("merge the rare ones, or remove them")));
        }
        let mut unknown = Vec::new();
        let sets = tag_sets_of(target.values(), &names, &mut unknown);
        if !unknown.is_empty() {
            log.warn(format!("the scores leave out the validation tags that training lacks: {}", listed(&unknown)));
        }
        Ok(Self { names, sets: sets.into_iter().map(|set| set.iter().collect()).collect() })
    }

    /// A column of categories in which two rows are equal exactly if they have the same tags.
    pub(crate) fn to_categories(&self, name: &str) -> Series {
        Series::categories(name, self.sets.iter().map(|set| Some(format!("{:?}", Vec::from_iter(set.iter())))))
    }

    /// The tags that some example has, the commonest first.
    pub(crate) fn by_frequency(&self) -> Vec<usize> {
        let counts = counts_of(self.sets.iter().copied());
        let mut tags: Vec<_> = (0..self.names.len()).filter(|&tag| counts[tag] > 0).collect();
        tags.sort_by_key(|&tag| Reverse(counts[tag]));
        tags
    }

    /// Makes the task and the targets. The base rates are those of the `training` rows, of which `by_weight` repeats each
    /// by how much it counts.
    pub fn labels(&self, training: &[usize], by_weight: &[usize], log: &Log) -> Labels {
        let Self { names, sets } = self;
        let counts = counts_of(training.iter().map(|&row| sets[row]));
        let mean = counts.iter().sum::<usize>() as f64 / training.len() as f64;
        let mut note =
            format!("{}, {}; an example has {mean:.1} on average", counted(names.len(), "tag"), listed(names));
        if let untagged @ 1.. = training.iter().filter(|&&row| sets[row].is_empty()).count() {
            note += &format!(", and there is none on {}", counted(untagged, "example"));
        }
        log.note(note);
        let rare: Vec<_> =
            (0..names.len()).filter(|&tag| counts[tag] < FEWEST_EXAMPLES).map(|tag| &names[tag]).collect();
        if !rare.is_empty() {
            let rare = listed(&rare);
            log.warn(format!(
                "these tags have fewer than {FEWEST_EXAMPLES} examples, and will seldom be answered: {rare}"
            ));
        }

        let targets: Vec<_> = sets.iter().copied().map(Target::Tags).collect();
        let weighted: Vec<_> = by_weight.iter().map(|&row| targets[row]).collect();
        Labels { task: AnyTask::Tags(Tags::new(names.clone(), &weighted)), targets }
    }
}

/// The number of these sets that have each tag.
fn counts_of(sets: impl Iterator<Item = TagSet>) -> [usize; MAX_TAGS] {
    let mut counts = [0; MAX_TAGS];
    sets.flat_map(TagSet::iter).for_each(|tag| counts[tag] += 1);
    counts
}

/// The stratum of an example is its rarest tag, which is the one that a random split would most likely spread unevenly.
pub fn strata_of_tags(sets: &[TagSet]) -> Vec<usize> {
    let counts = counts_of(sets.iter().copied());
    sets.iter().map(|set| set.iter().min_by_key(|&tag| counts[tag]).unwrap_or(MAX_TAGS)).collect()
}

/// The distinct tags of the first `rows`, each in its first spelling.
fn tag_names(values: &Values, rows: usize, counts_case: bool) -> Vec<String> {
    let Values::Names { names: cells, codes } = values else { return Vec::new() };
    let used: BTreeSet<_> = codes[..rows].iter().flatten().collect();
    let mut names = BTreeMap::new();
    for tag in used.into_iter().flat_map(|&code| split_tags(&cells[code as usize], |_| false)) {
        let tag = Vec::from_iter(tag.split_whitespace()).join(" ");
        names.entry((category_key(&tag), counts_case.then(|| tag.clone()))).or_insert(tag);
    }
    names.into_values().collect()
}

/// Whether some cells are made of a few names that recur in different combinations.
pub(crate) fn looks_like_tags(values: &Values) -> bool {
    let Values::Names { names: cells, .. } = values else { return false };
    let is_of_numbers = cells.iter().all(|cell| cell.replace([',', '.'], "").parse::<i128>().is_ok());
    let of_cells: Vec<_> = cells.iter().map(|cell| split_tags(cell, |_| false)).collect();
    let tags: BTreeSet<_> = of_cells.iter().flatten().collect();
    !is_of_numbers && tags.len() < cells.len() && of_cells.iter().any(|tags| tags.len() > 1)
}

/// What to tell a user whose target seems to hold tags.
pub(crate) fn advice_of_tags() -> Message {
    message!["to predict each tag by itself, pass ", Message::setting_with_value("task", "tags")]
}

/// Takes a target for which the user chose no task. It refuses one of lists, and warns if it seems to hold joined tags.
pub fn suggest_tags(name: &str, values: &Values, log: &Log) -> Result<()> {
    let Values::Names { names: cells, .. } = values else { return Ok(()) };
    // A range such as `[0, 10]` is a class, though it is written as a list.
    let is_list_of_names = |cell: &String| is_list(cell) && cell.contains(['"', '\'']);
    if cells.iter().any(is_list_of_names) {
        return Err(Error::Unfit(message!["the target {name:?} holds lists"].with_help(advice_of_tags())));
    }
    if looks_like_tags(values) {
        log.warn(message![
            "{name} seems to hold several tags, and each way to write them is a class; ",
            advice_of_tags()
        ]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(cells: &[&str]) -> Series {
        Series::categories("y", cells.iter().map(Some))
    }

    #[test]
    fn order_repeats_and_letter_case_do_not_count_and_validation_adds_no_tag() {
        let tags = TagLabels::read(&column(&["b;a", "A | B;b", "", "c;a"]), 3, false, &Log::default()).unwrap();
        assert_eq!(tags.names, ["a", "b"]);
        assert_eq!(tags.sets, [vec![0, 1], vec![0, 1], vec![], vec![0]].map(TagSet::from_iter));
    }

    #[test]
    fn only_names_that_recur_in_combinations_look_like_tags() {
        assert!(looks_like_tags(column(&["a", "b", "a;b"]).values()));
        assert!(!looks_like_tags(column(&["Paris, France", "Lyon, France", "Rome, Italy"]).values()));
        assert!(!looks_like_tags(column(&["1", "2", "1,2", "2,1"]).values()));
    }
}
