//! Lists, counts and numbers, as messages word them.

/// A list in a message names at most this many things.
const MOST_LISTED: usize = 5;
/// A message repeats at most this many characters of a value.
const MOST_CHARACTERS: usize = 240;

/// Lists the first few names in quotes, and counts the others.
pub fn listed<T: std::fmt::Debug>(names: &[T]) -> String {
    let quoted: Vec<_> = names.iter().take(MOST_LISTED).map(|name| format!("{name:?}")).collect();
    let shown = quoted.join(", ");
    match names.len() - quoted.len() {
        0 => shown,
        others => format!("{shown} and {others} more"),
    }
}

/// Writes a count with its noun, such as `1 row` or `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// The beginning of a user's value, if all of it would be too long for a message.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Writes a share as a percentage.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Writes a number to four significant digits.
pub fn number(value: f64) -> String {
    let magnitude = value.abs().log10().floor();
    if (-4.0..9.0).contains(&magnitude) {
        let decimals = (3.0 - magnitude).max(0.0) as usize;
        format!("{value:.decimals$}")
    } else if magnitude.is_finite() {
        format!("{value:.3e}")
    } else {
        value.to_string()
    }
}
