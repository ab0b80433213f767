//! Cells that hold several tags, as a list or joined by a separator.

use serde_json::Value;

/// The first of these also joins the tags of a prediction, so no tag can hold it.
const SEPARATORS: [char; 3] = ['|', ';', ','];

/// Whether a cell is written as a list, as JSON and Python write them.
pub fn is_list(cell: &str) -> bool {
    list_body(cell).is_some()
}

fn list_body(cell: &str) -> Option<&str> {
    let body = cell.trim().strip_prefix('[')?.strip_suffix(']')?.trim();
    // In `[a]|[b]` the brackets belong to the tags.
    (body.starts_with(['"', '\'']) || !body.contains([']', '|'])).then_some(body)
}

/// The tags of a cell, in the order in which they are written. None is blank.
///
/// The cell is a list, or its tags are joined by `|`, `;` or `,`. An item of a list may hold `;` and `,`, and so may any tag
/// that `is_known`.
///
/// ```
/// use fseb_table::split_tags;
///
/// assert_eq!(split_tags("comedy; drama", |_| false), ["comedy", "drama"]);
/// assert_eq!(split_tags(r#"["salt, coarse", "oil"]"#, |_| false), ["salt, coarse", "oil"]);
/// assert_eq!(split_tags("salt, coarse|oil", |tag| tag == "salt, coarse"), ["salt, coarse", "oil"]);
/// ```
pub fn split_tags(cell: &str, is_known: impl Fn(&str) -> bool) -> Vec<String> {
    let mut tags = Vec::new();
    let body = list_body(cell).filter(|_| !is_known(cell.trim()));
    match body.and_then(|body| json_items(cell).or_else(|| quoted_items(body))) {
        Some(items) => items.iter().for_each(|item| add_pieces(item, &SEPARATORS[..1], &is_known, &mut tags)),
        None => add_pieces(body.unwrap_or(cell), &SEPARATORS, &is_known, &mut tags),
    }
    tags
}

/// Splits a text at each of the separators in turn, until a piece is a known tag.
fn add_pieces(text: &str, separators: &[char], is_known: &impl Fn(&str) -> bool, tags: &mut Vec<String>) {
    let text = text.trim();
    match separators.split_first() {
        _ if text.is_empty() => {}
        Some((&first, others)) if !is_known(text) => {
            text.split(first).for_each(|piece| add_pieces(piece, others, is_known, tags));
        }
        _ => tags.push(text.into()),
    }
}

fn json_items(cell: &str) -> Option<Vec<String>> {
    let text_of = |item: Value| match item {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    };
    Some(serde_json::from_str::<Vec<Value>>(cell).ok()?.into_iter().map(text_of).collect())
}

/// The items of `'a', "b's"` or of `'a' 'b'`, which is how pandas writes a list or an array into a CSV file.
fn quoted_items(mut body: &str) -> Option<Vec<String>> {
    let mut items = Vec::new();
    while let Some(quote) = body.chars().next() {
        let (item, rest) = body.strip_prefix(['\'', '"'])?.split_once(quote)?;
        items.push(item.into());
        body = rest.trim_start_matches(|sign: char| sign == ',' || sign.is_whitespace());
    }
    Some(items)
}
