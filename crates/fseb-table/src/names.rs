//! Finding a column by its name.

use super::cell::category_key;
use super::error::quoted;

/// The advice for a name that is not found lists at most this many columns.
const MOST_LISTED: usize = 30;

/// Finds a name among `names`. Letter case and spacing count only where two names differ by no more.
pub(super) fn find_name(names: &[&str], name: &str) -> Option<usize> {
    if let Some(exact) = names.iter().position(|&known| known == name) {
        return Some(exact);
    }
    let key = category_key(name);
    let mut alike = (0..names.len()).filter(|&column| category_key(names[column]) == key);
    alike.next().filter(|_| alike.next().is_none())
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
