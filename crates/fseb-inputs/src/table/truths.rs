//! Reading the true answers from the target column of a table.

use std::collections::HashSet;

use fseb_decide::{AnyTask, Decision, MAX_TAGS, TagSet};
use fseb_table::{CategoryIndex, Values, category_key, split_tags};

/// Only this many unknown classes are remembered, since a wrong column may have a new one in every row.
const MOST_UNKNOWN: usize = 1000;

/// Spells the classes that a decision's costs name as the model does. They are matched as the cells of a file are.
pub fn with_known_spellings(decision: Decision, task: &AnyTask) -> Decision {
    let classes = task.classes().unwrap_or_default();
    let index = CategoryIndex::new(classes);
    decision.respelt(|name| index.find(&name).map_or(name, |class| classes[class].clone()))
}

/// The index of the class that a label in a file of predictions means. That is its name; or, if the classes are not named by
/// numbers, its place among them, from 0.
pub fn class_of_label(label: &str, classes: &[String], index: &CategoryIndex) -> Option<usize> {
    // A spreadsheet's guard against formulas is no part of the name.
    let named = index.find(label).or_else(|| index.find(label.strip_prefix('\'')?));
    let by_place = || {
        let place = category_key(label).parse().ok().filter(|&place| place < classes.len());
        place.filter(|_| classes.iter().all(|class| class.parse::<f64>().is_err()))
    };
    named.or_else(by_place)
}

/// Returns the values of a target column, or for names their indices among `classes`.
///
/// A row without a target gets NaN. A row whose name is not a class gets the index after the last, and that name is added
/// to `unknown`.
pub fn truths_of(values: &Values, classes: &[String], unknown: &mut Vec<String>) -> Vec<f64> {
    let (names, codes) = match values {
        Values::Numbers(numbers) => return numbers.clone(),
        Values::Names { names, codes } => (names, codes),
    };
    let index = CategoryIndex::new(classes);
    let mut truth_of_code = Vec::with_capacity(names.len());
    for name in names {
        let class = index.find(name);
        if class.is_none() && unknown.len() < MOST_UNKNOWN && !unknown.contains(name) {
            unknown.push(name.clone());
        }
        truth_of_code.push(class.unwrap_or(classes.len()) as f64);
    }
    codes.iter().map(|code| code.map_or(f64::NAN, |code| truth_of_code[code as usize])).collect()
}

/// Returns the tags in each row of a target column, by their indices among `tags`. A row with a missing value has none.
///
/// A name that is none of the `tags` is [unknown](TagSet::unknown), and is added to `unknown`.
pub fn tag_sets_of(values: &Values, tags: &[String], unknown: &mut Vec<String>) -> Vec<TagSet> {
    let Values::Names { names: cells, codes } = values else { return Vec::new() };
    let index = CategoryIndex::new(tags);
    let mut set_of_code = Vec::with_capacity(cells.len());
    for cell in cells {
        let mut set = TagSet::default();
        let mut unknown_here = HashSet::new();
        for name in split_tags(cell, |name| index.find(name).is_some()) {
            match index.find(&name) {
                Some(tag) => set.insert(tag),
                None if unknown_here.insert(category_key(&name)) => {
                    set.insert(MAX_TAGS);
                    if unknown.len() < MOST_UNKNOWN && !unknown.contains(&name) {
                        unknown.push(name);
                    }
                }
                None => {}
            }
        }
        set_of_code.push(set);
    }
    codes.iter().map(|code| code.map(|code| set_of_code[code as usize]).unwrap_or_default()).collect()
}
