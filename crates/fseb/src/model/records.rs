//! Inputs whose values have no kinds yet, such as JSON objects, and a description of the columns that they need.

use fseb_data::table::{Column, Format, Frame, Kind, find_name};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Model;
use crate::error::Result;
use crate::inputs::table::schema::Coding;
use crate::prediction::{Policy, Prediction};

/// A column that a model reads.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InputColumn<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it holds.
    pub kind: Kind,
    /// The categories of training, the most frequent first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categories: Option<&'a [String]>,
    /// The least and the greatest number of training.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
}

impl Model {
    /// Describes the [`columns`](Self::columns) that a model of a table reads.
    pub fn input_columns(&self) -> Vec<InputColumn<'_>> {
        let Ok(networks) = self.table_networks() else { return Vec::new() };
        let mut columns = Vec::new();
        for (index, needed) in networks.schema.columns().enumerate() {
            let mut column = InputColumn { name: needed.name, kind: needed.kind, categories: None, range: None };
            match networks.schema.features.get(index).map(|feature| &feature.coding) {
                Some(Coding::Number(scale)) => column.range = Some(scale.range),
                Some(Coding::Category(categories)) => column.categories = Some(&categories.list.keys),
                Some(Coding::Date { .. }) | None => {}
            }
            columns.push(column);
        }
        columns
    }

    /// The name of the column that a model of a table predicts.
    pub fn target(&self) -> Option<&str> {
        self.table_networks().ok().map(|networks| networks.schema.target.as_str())
    }

    /// Predicts rows that each map the names of columns to their values. Other keys are ignored.
    ///
    /// A string is read as the cell of a file is. A key that is absent or `null` is a missing value. A row with a value
    /// that cannot be read abstains, for the reason [`Reason::Unreadable`](crate::Reason::Unreadable).
    pub fn predict_records(&self, records: &[&Map<String, Value>], policy: &Policy) -> Result<Vec<Prediction>> {
        let schema = &self.table_networks()?.schema;
        let format = schema.with_marks(Format::default());
        let names = self.columns();
        let mut columns = Vec::new();
        for column in schema.columns() {
            let values = records.iter().map(|record| value_in(record, column.name, &names).unwrap_or(&Value::Null));
            columns.push(Column::from_json(column.name, column.kind, column.notation, &format, values));
        }
        self.predict_read_columns(&columns, records.len(), policy)
    }

    /// Returns the columns of a frame that the model needs, read as the cells of a file are. Strings become numbers, dates
    /// or times where the model needs those, and the model's marks of missing values apply.
    pub fn parse_frame(&self, frame: &Frame) -> Result<Frame> {
        let schema = &self.table_networks()?.schema;
        let format = schema.with_marks(Format::default());
        let mut columns = Vec::new();
        for column in schema.columns() {
            columns.push(frame.column(column.name)?.parsed(column.kind, column.notation, &format)?);
        }
        Ok(Frame::new(columns)?)
    }
}

/// Finds a column as in a file, where its spelling may differ. The key of another of the model's `columns` never counts.
fn value_in<'a>(record: &'a Map<String, Value>, name: &str, columns: &[&str]) -> Option<&'a Value> {
    record.get(name).or_else(|| {
        let keys: Vec<_> = record.keys().map(String::as_str).filter(|key| !columns.contains(key)).collect();
        record.get(keys[find_name(&keys, name)?])
    })
}
