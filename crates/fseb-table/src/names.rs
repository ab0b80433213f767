//! Finding a column by its name.

use super::category::category_key;
use super::error::quoted;

/// The advice for a name that is not found lists at most this many columns.
const MOST_LISTED: usize = 30;

/// What `Bill Length` and `bill_length` share.
pub(super) fn name_key(name: &str) -> String {
    let key = category_key(name);
    let without_separators = key.replace([' ', '_', '-', '.'], "");
    // A name such as -1.5 needs its sign and its point.
    if without_separators.contains(char::is_alphabetic) { without_separators } else { key }
}

/// Finds a name among `names`. How it is spelt counts only where two names differ by no more.
pub fn find_name(names: &[&str], name: &str) -> Option<usize> {
    let only_match = |key_of: fn(&str) -> String| {
        let key = key_of(name);
        let mut alike = (0..names.len()).filter(|&column| key_of(names[column]) == key);
        alike.next().filter(|_| alike.next().is_none())
    };
    let exact = names.iter().position(|&known| known == name);
    exact.or_else(|| only_match(category_key)).or_else(|| only_match(name_key))
}

/// Suggests the name that was probably meant, or else lists the names that there are.
pub(super) fn advice_for_unknown_name(names: &[&str], name: &str) -> String {
    let key = category_key(name);
    let likeness = |known: &str| strsim::normalized_damerau_levenshtein(&category_key(known), &key);
    match names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= 0.6 => format!("did you mean {}?", quoted(nearest)),
        _ => {
            let listed: Vec<_> = names.iter().take(MOST_LISTED).map(|name| quoted(name)).collect();
            let more = if names.len() > MOST_LISTED { ", …" } else { "" };
            format!("the columns are {}{more}", listed.join(", "))
        }
    }
}
