//! The texts that a graph recognises in a column.
//!
//! A graph can only compare texts exactly. So the likely spellings are listed, and the model's own reader says what each means.

use std::collections::{BTreeMap, BTreeSet};

use fseb_error::Result;
use fseb_inputs::{Coding, Feature, Schema};
use fseb_table::{Column, Format, usual_missing_marks};
use serde_json::value::to_raw_value;

/// The code of a text that means a missing value.
pub(crate) const MISSING: i64 = -1;

/// Spellings that other programs write, and that no change of letter case gives.
const OF_PROGRAMS: [&str; 9] = ["", "NaN", "NaT", "true", "false", "yes", "no", "1", "0"];

/// The code of each text that is a mark of a missing value, or a category. That of a category is its index.
pub(crate) fn codes_of_texts(schema: &Schema, feature: &Feature) -> Result<BTreeMap<String, i64>> {
    let list = if let Coding::Category(categories) = &feature.coding { Some(&categories.list) } else { None };
    let mut texts: Vec<&str> = usual_missing_marks().chain(OF_PROGRAMS).collect();
    texts.extend(schema.missing.iter().map(String::as_str));
    texts.extend(list.into_iter().flat_map(|list| list.named()));
    let spellings: BTreeSet<_> = texts.into_iter().flat_map(spellings_of).collect();

    let cells = spellings.iter().map(to_raw_value).collect::<Result<Vec<_>, _>>()?;
    let format = schema.with_marks(Format::default());
    let read = Column::from_json(&feature.name, feature.kind, feature.notation, &format, cells.iter().map(Box::as_ref));
    let alone = Schema { features: vec![feature.clone()], ..schema.clone() };
    let compact = alone.compact(&[&read.values], cells.len());

    let mut codes = BTreeMap::new();
    for (row, (spelling, &cell)) in spellings.into_iter().zip(&compact).enumerate() {
        let is_readable = read.unreadable.iter().all(|(unreadable, _)| *unreadable != row);
        if cell.is_nan() && is_readable {
            codes.insert(spelling, MISSING);
        } else if list.is_some_and(|list| cell < list.keys.len() as f32) {
            codes.insert(spelling, cell as i64);
        }
    }
    Ok(codes)
}

fn spellings_of(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let mut letters = lower.chars();
    let capitalised = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let mut spellings = vec![text.into(), text.to_uppercase(), capitalised, lower];
    if let Ok(whole) = text.parse::<i64>() {
        spellings.extend([whole.to_string(), format!("{whole}.0")]);
    }
    spellings
}
