//! When two spellings are one category.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::reading::narrowed;

/// A text without what no reader can see: its spacing, and how an accent is encoded.
pub(super) fn spelling_key(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return text.into();
    }
    let key = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if key.is_ascii() { key } else { key.nfc().collect() }
}

/// What two spellings of one category share. Letter case, spacing, the width of letters and how an accent is encoded do not
/// count, and `1.0` is `1`.
pub fn category_key(text: &str) -> String {
    let text = &*narrowed(text);
    if let Some((whole, fraction)) = text.split_once(['.', ','])
        && whole.parse::<i64>().is_ok()
        && !matches!(fraction.len(), 0 | 3)
        && fraction.bytes().all(|digit| digit == b'0')
    {
        return whole.into();
    }
    // A model of format 2 that was trained on a workbook has the category 1.125 as 1.1250.
    let padded = text.parse::<f64>().is_ok() && text.split_once('.').is_some_and(|parts| parts.1.len() == 4);
    let text = text.strip_suffix('0').filter(|_| padded).unwrap_or(text);
    spelling_key(&text.to_lowercase())
}

/// Reads `true` and `false`, in any letter case.
pub(super) fn parse_boolean(text: &str) -> Option<bool> {
    [true, false].into_iter().find(|&value| text.eq_ignore_ascii_case(if value { "true" } else { "false" }))
}

/// Reads any usual way to write yes or no.
fn truth_value(text: &str) -> Option<bool> {
    match category_key(text).as_str() {
        "1" | "true" | "yes" => Some(true),
        "0" | "false" | "no" => Some(false),
        _ => None,
    }
}

/// Finds a cell among known categories, where only one of them can be meant.
///
/// The same spelling comes first, and then the same [`category_key`]. After that come the spellings that other programs
/// change: a code without its leading zeros, and in a column of yes and no, any usual way to write those.
///
/// ```
/// use fseb_table::CategoryIndex;
///
/// let index = CategoryIndex::new(&["AA", "Aa", "North", "007"]);
/// assert_eq!(["Aa", "aa", "NORTH", "7"].map(|cell| index.find(cell)), [Some(1), None, Some(2), Some(3)]);
/// assert_eq!(CategoryIndex::new(&["False", "True"]).find("1"), Some(1));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CategoryIndex {
    /// For each way to match, the category of each key. A key that several categories share has none.
    by_key: [HashMap<String, Option<usize>>; 3],
    is_boolean: bool,
}

/// The ways to match a cell, from the strictest on.
#[derive(Clone, Copy)]
enum Match {
    Spelling,
    AnyCase,
    Respelt,
}

const MATCHES: [Match; 3] = [Match::Spelling, Match::AnyCase, Match::Respelt];

impl CategoryIndex {
    /// Indexes these categories.
    pub fn new(categories: &[impl AsRef<str>]) -> Self {
        let is_boolean = categories.iter().all(|category| truth_value(category.as_ref()).is_some());
        let mut index = Self { by_key: Default::default(), is_boolean };
        for (place, category) in categories.iter().enumerate() {
            for way in MATCHES {
                let key = index.key(way, category.as_ref());
                index.by_key[way as usize].entry(key).and_modify(|shared| *shared = None).or_insert(Some(place));
            }
        }
        index
    }

    /// The place of the category that this cell means.
    pub fn find(&self, cell: &str) -> Option<usize> {
        *MATCHES.into_iter().find_map(|way| self.by_key[way as usize].get(&self.key(way, cell)))?
    }

    fn key(&self, way: Match, text: &str) -> String {
        match way {
            Match::Spelling => spelling_key(text),
            Match::AnyCase => category_key(text),
            Match::Respelt if self.is_boolean => truth_value(text).map_or_else(String::new, |value| value.to_string()),
            Match::Respelt => match category_key(text) {
                digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => digits.trim_start_matches('0').into(),
                other => other,
            },
        }
    }
}
