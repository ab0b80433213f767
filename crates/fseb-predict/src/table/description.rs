//! What a model may show of the columns that it reads.

use fseb_decide::rounded_range;
use fseb_inputs::{Coding, NeededColumn, Schema};
use fseb_table::Kind;
use serde::Serialize;

/// A column that a model reads. It is fit to be shown to anyone who may ask the model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnDescription<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it holds.
    pub kind: Kind,
    /// The categories that the model tells apart, the most frequent first. The rare ones of training are not among them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categories: Option<&'a [String]>,
    /// Round numbers between which those of training lay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// The offset from UTC, in minutes, that its times are converted to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utc_offset: Option<i16>,
}

pub(crate) fn column_descriptions(schema: &Schema) -> Vec<ColumnDescription<'_>> {
    let mut columns = Vec::new();
    for (index, NeededColumn { name, kind, notation }) in schema.columns().enumerate() {
        let mut column =
            ColumnDescription { name, kind, categories: None, range: None, utc_offset: notation.utc_offset };
        match schema.features.get(index).map(|feature| &feature.coding) {
            Some(Coding::Number(scale)) => column.range = Some(rounded_range(scale.range)),
            Some(Coding::Category(categories)) => {
                column.categories = Some(&categories.list.keys[..categories.list.common]);
            }
            Some(Coding::Date { .. }) | None => {}
        }
        columns.push(column);
    }
    columns
}
