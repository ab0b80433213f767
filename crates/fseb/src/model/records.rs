//! Inputs whose values have no kinds yet, such as JSON objects, and a description of the columns that they need.

use fseb_data::table::{Column, Format, Frame, JsonKeys, Kind, Values};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::Model;
use crate::error::Result;
use crate::inputs::table::schema::{Coding, Feature};
use crate::prediction::{Policy, Prediction, rounded_range};

/// A column that a model reads. It is fit to be shown to anyone who may ask the model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InputColumn<'a> {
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

/// Reads and predicts rows that are given as the text of JSON objects. [`Model::json_reader`] makes one.
///
/// Only the values that the model needs are parsed, so other keys take no memory.
#[derive(Debug, Clone)]
pub struct JsonReader {
    model: Model,
    keys: JsonKeys,
    format: Format,
}

/// What the sender of a row should know of one of its values, whether or not the model abstains because of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remark {
    /// The column.
    pub column: String,
    /// What is odd about its value.
    pub kind: RemarkKind,
}

/// What is odd about a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RemarkKind {
    /// It is absent, or is a mark of a missing value.
    Missing,
    /// It is not of its column's kind.
    Unreadable,
    /// It is outside its column's [`range`](InputColumn::range).
    OutOfRange,
    /// It is a text that is longer than the encoder reads.
    Cut,
}

impl Model {
    /// Describes the [`columns`](Self::columns) that a model of a table reads.
    pub fn input_columns(&self) -> Vec<InputColumn<'_>> {
        let Ok(networks) = self.table_networks() else { return Vec::new() };
        let mut columns = Vec::new();
        for (index, needed) in networks.schema.columns().enumerate() {
            let utc_offset = needed.notation.utc_offset;
            let mut column =
                InputColumn { name: needed.name, kind: needed.kind, categories: None, range: None, utc_offset };
            match networks.schema.features.get(index).map(|feature| &feature.coding) {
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

    /// The name of the column that a model of a table predicts.
    pub fn target(&self) -> Option<&str> {
        self.table_networks().ok().map(|networks| networks.schema.target.as_str())
    }

    /// Predicts rows that each map the names of columns to their values. Other keys are ignored.
    ///
    /// A string is read as the cell of a file is. A key that is absent or `null` is a missing value. A row with a value
    /// that cannot be read abstains, for the reason [`Reason::Unreadable`](crate::Reason::Unreadable).
    pub fn predict_records(&self, records: &[&Map<String, Value>], policy: &Policy) -> Result<Vec<Prediction>> {
        let rows = records.iter().map(to_raw_value).collect::<Result<Vec<_>, _>>()?;
        self.json_reader()?.predict(&rows.iter().map(Box::as_ref).collect::<Vec<_>>(), policy)
    }

    /// Prepares to read the rows of a table from JSON, as [`predict_records`](Self::predict_records) does.
    pub fn json_reader(&self) -> Result<JsonReader> {
        let format = self.table_networks()?.schema.with_marks(Format::default());
        Ok(JsonReader { model: self.clone(), keys: JsonKeys::new(&self.columns()), format })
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

impl JsonReader {
    /// Predicts each row. It fails if one of them is not an object.
    pub fn predict(&self, rows: &[&RawValue], policy: &Policy) -> Result<Vec<Prediction>> {
        self.model.predict_read_columns(&self.read(rows)?, rows.len(), policy)
    }

    /// Lists what is odd about the values of one row, in the order of the columns.
    pub fn remarks(&self, row: &RawValue) -> Result<Vec<Remark>> {
        let networks = self.model.table_networks()?;
        let columns = self.read(&[row])?;
        let values: Vec<_> = columns.iter().map(|column| &column.values).collect();
        let cut = networks.columns_with_cut_text(&values, 0)?;
        let remark = |(index, column): (usize, &Column)| {
            let kind = match networks.schema.features.get(index) {
                _ if !column.unreadable.is_empty() => RemarkKind::Unreadable,
                _ if cut.contains(&index) => RemarkKind::Cut,
                _ if is_missing(&column.values) => RemarkKind::Missing,
                Some(feature) if is_out_of_range(feature, column.values.number(0)) => RemarkKind::OutOfRange,
                _ => return None,
            };
            Some(Remark { column: column.name.clone(), kind })
        };
        Ok(columns.iter().enumerate().filter_map(remark).collect())
    }

    fn read(&self, rows: &[&RawValue]) -> Result<Vec<Column>> {
        let rows = rows.iter().map(|row| self.keys.values_in(row)).collect::<Result<Vec<_>, _>>()?;
        let mut columns = Vec::new();
        for (index, column) in self.model.table_networks()?.schema.columns().enumerate() {
            let values = rows.iter().map(|row| row[index].unwrap_or(RawValue::NULL));
            columns.push(Column::from_json(column.name, column.kind, column.notation, &self.format, values));
        }
        Ok(columns)
    }
}

fn is_missing(only_value: &Values) -> bool {
    only_value.number(0).is_nan() && only_value.name(0).is_none_or(str::is_empty)
}

fn is_out_of_range(feature: &Feature, value: f64) -> bool {
    let Coding::Number(scale) = &feature.coding else { return false };
    let [low, high] = rounded_range(scale.range);
    value < low || value > high
}
