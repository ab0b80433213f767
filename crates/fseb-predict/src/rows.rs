//! Predictions as the rows of a table. The command, the server and the Python module all give these columns.

use std::borrow::Cow;

use fseb_decide::{Answer, AnyTask, Explanation, Prediction, Reason};
use fseb_error::Result;
use fseb_table::StoredType;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::outcome::{Outcome, Remark};

/// One value of a row. In JSON, a number that is not finite is `null`.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell<'a> {
    /// There is no value.
    Missing,
    /// The number of a row.
    Count(u64),
    /// A whole number that is carried over from a user's table.
    Integer(i64),
    /// A number, and how a text format should write it.
    Number(f64, Digits),
    /// Yes or no.
    Boolean(bool),
    /// Text, which may come from a user's file.
    Text(Cow<'a, str>),
    /// A list of classes or tags.
    Names(Vec<&'a str>),
}

/// How many digits of a number are worth writing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Digits {
    /// This many after the point.
    Decimals(usize),
    /// Enough to tell a small probability from 0.
    Probability,
    /// All that it has.
    All,
}

/// What the cells of a column are, unless they are missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnKind {
    /// [`Cell::Count`].
    Count,
    /// [`Cell::Integer`].
    Integer,
    /// [`Cell::Number`].
    Number,
    /// [`Cell::Boolean`].
    Boolean,
    /// [`Cell::Text`].
    Text,
    /// [`Cell::Names`].
    Names,
}

/// The name and the kind of a column.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// What its cells are.
    pub kind: ColumnKind,
}

/// Lays out the outcomes of one request as rows.
#[derive(Debug, Clone)]
#[must_use]
pub struct RowLayout<'a> {
    /// The names of the classes or the tags.
    names: Option<&'a [String]>,
    has_paths: bool,
    quantiles: Vec<f64>,
    explains: bool,
    kept: Vec<Column>,
}

impl<'a> RowLayout<'a> {
    pub(crate) fn new(task: &'a AnyTask, has_paths: bool, quantiles: &[f64], explains: bool) -> Self {
        Self { names: task.names(), has_paths, quantiles: quantiles.into(), explains, kept: Vec::new() }
    }

    /// Adds the columns that are carried over from a table. One whose name is taken gets a prefix.
    pub(crate) fn with_kept(mut self, names: &[String], types: &[StoredType]) -> Self {
        for (name, stored_as) in names.iter().zip(types) {
            let is_taken = self.columns().iter().any(|column| column.name == *name);
            let kind = match stored_as {
                StoredType::Integer => ColumnKind::Integer,
                StoredType::Float => ColumnKind::Number,
                StoredType::Boolean => ColumnKind::Boolean,
                StoredType::Text => ColumnKind::Text,
            };
            self.kept.push(Column { name: if is_taken { format!("input_{name}") } else { name.clone() }, kind });
        }
        self
    }

    /// Makes it suit the outcomes of another table too, whose kept columns may be of other types.
    pub fn suiting(mut self, other: &RowLayout) -> Self {
        for (own, other) in self.kept.iter_mut().zip(&other.kept).filter(|(own, other)| own.kind != other.kind) {
            own.kind = match [own.kind, other.kind] {
                [ColumnKind::Integer, ColumnKind::Number] | [ColumnKind::Number, ColumnKind::Integer] => {
                    ColumnKind::Number
                }
                _ => ColumnKind::Text,
            };
        }
        self
    }

    /// Gives each kept cell as it was read, as suits a format without types.
    pub fn keeping_text(mut self) -> Self {
        self.kept.iter_mut().for_each(|column| column.kind = ColumnKind::Text);
        self
    }

    /// The columns. The first is `row`, or `path` for photos.
    pub fn columns(&self) -> Vec<Column> {
        let mut columns = Vec::new();
        let mut add = |name: &str, kind| columns.push(Column { name: name.into(), kind });
        if self.has_paths {
            add("path", ColumnKind::Text)
        } else {
            add("row", ColumnKind::Count)
        }
        add("prediction", if self.names.is_some() { ColumnKind::Text } else { ColumnKind::Number });
        add("uncertainty", ColumnKind::Number);
        add("abstain", ColumnKind::Boolean);
        add("reason", ColumnKind::Text);

        if let Some(names) = self.names {
            add("confidence", ColumnKind::Number);
            add("set", ColumnKind::Names);
            names.iter().for_each(|name| add(&format!("p_{name}"), ColumnKind::Number));
        } else {
            ["std", "lower", "upper"].into_iter().for_each(|name| add(name, ColumnKind::Number));
            self.quantiles.iter().for_each(|level| add(&format!("q_{level}"), ColumnKind::Number));
        }
        if self.explains {
            add("because", ColumnKind::Text);
        }
        columns.extend_from_slice(&self.kept);
        columns
    }

    /// The cell of each column.
    ///
    /// # Panics
    ///
    /// If the outcome is of a model with more classes or tags.
    pub fn cells<'row>(&'row self, outcome: &'row Outcome) -> Vec<Cell<'row>> {
        let mut cells = vec![match &outcome.path {
            Some(path) => Cell::Text(path.to_string_lossy()),
            None if self.has_paths => Cell::Missing,
            None => Cell::Count(outcome.row),
        }];
        match &outcome.prediction {
            Ok(prediction) => self.add_cells(prediction, &mut cells),
            Err(cause) => {
                let reason = Cell::Text(format!("unreadable: {cause}").into());
                cells.extend([Cell::Missing, Cell::Missing, Cell::Boolean(true), reason]);
                cells.resize(self.columns().len() - self.kept.len(), Cell::Missing);
            }
        }
        let kept = self.kept.iter().zip(&outcome.kept);
        cells.extend(kept.map(|(column, text)| kept_cell(text.as_deref(), column.kind).unwrap_or(Cell::Missing)));
        cells
    }

    fn add_cells(&self, prediction: &Prediction, cells: &mut Vec<Cell<'a>>) {
        let text = |text: Option<String>| text.map_or(Cell::Missing, |text| Cell::Text(text.into()));
        let doubt = [
            Cell::Number(prediction.uncertainty, Digits::Decimals(6)),
            Cell::Boolean(prediction.abstain.is_some()),
            text(reason(prediction)),
        ];
        let names = self.names.unwrap_or_default();
        let probability = |&probability: &f64| Cell::Number(probability, Digits::Probability);
        match &prediction.answer {
            Answer::Class { class, probabilities, set, .. } => {
                cells.push(Cell::Text(names[*class].as_str().into()));
                cells.extend(doubt);
                cells.push(probability(&probabilities[*class]));
                cells.push(Cell::Names(set.iter().map(|&class| names[class].as_str()).collect()));
                cells.extend(probabilities.iter().map(probability));
            }
            Answer::Tags { tags, probabilities, risk, set, .. } => {
                cells.push(Cell::Text(tags.joined(names).into()));
                cells.extend(doubt);
                cells.push(probability(&(1.0 - risk)));
                cells.push(Cell::Names(set.iter().map(|tag| names[tag].as_str()).collect()));
                cells.extend(probabilities.iter().map(probability));
            }
            &Answer::Value { mean, std, lower, upper, ref distribution, .. } => {
                // Values are written down to a ten-thousandth of the standard deviation, however large they are.
                let decimals = (4.0 - std.log10().floor()).max(0.0) as usize;
                let number = |value| Cell::Number(value, Digits::Decimals(decimals));
                cells.push(number(mean));
                cells.extend(doubt);
                cells.extend([std, lower, upper].map(number));
                cells.extend(self.quantiles.iter().map(|&level| number(distribution.quantile(level))));
            }
            // A kind of answer that has no columns of its own still says whether to rely on it.
            _ => {
                cells.push(Cell::Missing);
                cells.extend(doubt);
            }
        }
        if self.explains {
            cells.push(text(prediction.because.as_ref().map(ToString::to_string)));
        }
    }
}

/// In a column with a type, what is not of that type is a mark of a missing value.
fn kept_cell(text: Option<&str>, kind: ColumnKind) -> Option<Cell<'_>> {
    let text = text?;
    match kind {
        ColumnKind::Integer => text.parse().ok().map(Cell::Integer),
        ColumnKind::Number => text.parse().ok().map(|number| Cell::Number(number, Digits::All)),
        ColumnKind::Boolean => text.to_lowercase().parse().ok().map(Cell::Boolean),
        _ => Some(Cell::Text(text.into())),
    }
}

/// The reason to abstain, with the columns at fault if an explanation found them.
fn reason(prediction: &Prediction) -> Option<String> {
    match (prediction.abstain.as_ref()?, &prediction.because) {
        (reason @ Reason::Unfamiliar, Some(Explanation::Unfamiliar { causes, .. })) => {
            let columns: Vec<_> = causes.iter().map(|cause| cause.column.as_str()).collect();
            Some(format!("{reason} in {}", columns.join(", ")))
        }
        (reason, _) => Some(reason.to_string()),
    }
}

/// A row as a JSON object, whose keys are in the order of the columns.
#[derive(Debug)]
pub struct JsonRow<'a> {
    /// The columns of its layout.
    pub columns: &'a [Column],
    /// The cell of each.
    pub cells: Vec<Cell<'a>>,
    /// These follow under the key `remarks`.
    pub remarks: Option<&'a [Remark]>,
}

impl Serialize for JsonRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        for (column, cell) in self.columns.iter().zip(&self.cells) {
            object.serialize_entry(&column.name, cell)?;
        }
        if let Some(remarks) = self.remarks {
            object.serialize_entry("remarks", remarks)?;
        }
        object.end()
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Missing => serializer.serialize_none(),
            Self::Count(count) => count.serialize(serializer),
            Self::Integer(value) => value.serialize(serializer),
            Self::Number(value, _) => value.serialize(serializer),
            Self::Boolean(value) => value.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::Names(names) => names.serialize(serializer),
        }
    }
}
