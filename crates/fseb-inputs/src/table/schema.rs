//! What a model knows of each column of its table. These types are part of the model format.

use fseb_decide::Situation;
use fseb_table::{CategoryIndex, Format, Kind, Notation, Values};
use ndarray::{Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

use super::keys::KnownKeys;
use super::text::TextColumn;

/// Standardised numbers are squashed to within this. Far past the context points, a network is sure of itself again.
pub const CEILING: f32 = 8.0;

/// The columns that a model reads, and what training found in each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The name of the column that is predicted.
    pub target: String,
    /// How that column was written in training.
    pub target_notation: Notation,
    /// The marks of a missing value that were declared in training. They hold at prediction too.
    pub missing: Vec<String>,
    /// The usual marks of a missing value that were declared to be ordinary values.
    pub not_missing: Vec<String>,
    /// The numbers that training took for marks of a missing target, though they were not declared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_marks: Vec<f64>,
    /// The inputs, but for those of text.
    pub features: Vec<Feature>,
    /// Wherever columns are listed, these follow the features.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<TextColumn>,
    /// The key on which the scores depend, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<KnownKeys>,
    /// The index of the feature that orders the rows in time, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<usize>,
    /// Whether a date long before those of training is out of range. In earlier models it is not.
    #[serde(default)]
    pub checks_early_dates: bool,
}

/// How a column that a model needs is to be read.
pub struct NeededColumn<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it holds.
    pub kind: Kind,
    /// How it was written in training.
    pub notation: Notation,
}

/// A column that is an input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
    /// How it was written in training.
    pub notation: Notation,
    /// Whether training had missing values in this column.
    #[serde(rename = "gaps")]
    pub has_missing: bool,
    /// How its values become numbers.
    pub coding: Coding,
}

/// How the values of a column are turned into numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coding {
    /// A number, which is standardised.
    #[serde(rename = "measure")]
    Number(Scale),
    /// A date or time. Its order is held within the range of training.
    #[serde(rename = "moment")]
    Date {
        /// The distribution of the days.
        scale: Scale,
        /// The periods of the cycles that training went all the way round, in days.
        cycles: Vec<f64>,
    },
    /// A category, which becomes its index.
    Category(Categories),
}

/// The distribution of a column's numbers in training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation.
    pub std: f64,
    /// The least and the greatest.
    pub range: [f64; 2],
    /// The edges of the bins, or the knots of the embedding. They are standardised, and strictly rising.
    pub edges: Vec<f32>,
    /// The mean and the standard deviation of the training values' positions among the edges.
    #[serde(default)]
    pub positions: [f32; 2],
}

impl Scale {
    /// Subtracts the mean, and divides by the standard deviation.
    pub fn standardise(&self, value: f64) -> f32 {
        ((value - self.mean) / self.std) as f32
    }

    /// The place of a standardised value among the edges, from 0 at the first to one less than their number at the last.
    pub fn position(&self, standardised: f32) -> f32 {
        let above = self.edges.partition_point(|&edge| edge <= standardised);
        match (above.checked_sub(1), self.edges.get(above)) {
            (Some(below), Some(high)) => below as f32 + (standardised - self.edges[below]) / (high - self.edges[below]),
            (below, _) => below.unwrap_or(0) as f32,
        }
    }

    /// Undoes [`standardise`](Self::standardise).
    pub fn in_units(&self, standardised: f32) -> f64 {
        f64::from(standardised) * self.std + self.mean
    }
}

/// The categories of a column, with an index for looking them up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "CategoryList", into = "CategoryList")]
pub struct Categories {
    /// The categories.
    pub list: CategoryList,
    index: CategoryIndex,
}

/// The categories of a column, as they are saved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CategoryList {
    /// The categories of training, the most frequent first.
    pub keys: Vec<String>,
    /// This many categories have an input of their own. The others share one.
    pub common: usize,
    /// Whether new categories are rare enough to be a reason to abstain.
    pub closed: bool,
    /// The share of the rows whose category no other row had. It estimates how often a new row brings a new one.
    #[serde(default)]
    pub seen_once: f64,
}

impl From<CategoryList> for Categories {
    fn from(list: CategoryList) -> Self {
        let index = CategoryIndex::new(&list.keys);
        Self { list, index }
    }
}

impl From<Categories> for CategoryList {
    fn from(categories: Categories) -> Self {
        categories.list
    }
}

impl Categories {
    /// Finds a name among the keys.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.index.find(name)
    }

    /// Finds each of a column's distinct names among the keys. A category that training never had gets `None`.
    pub(crate) fn look_up(&self, values: &Values) -> Vec<Option<usize>> {
        match values {
            Values::Names { names, .. } => names.iter().map(|name| self.index.find(name)).collect(),
            Values::Numbers(_) => Vec::new(),
        }
    }
}

impl Schema {
    /// Adds to a format what training took for missing values, and what it did not.
    pub fn with_marks(&self, mut format: Format) -> Format {
        format.missing.extend_from_slice(&self.missing);
        format.not_missing.extend_from_slice(&self.not_missing);
        format
    }

    /// The features, and then the columns of text.
    pub fn columns(&self) -> impl Iterator<Item = NeededColumn<'_>> {
        let features = self.features.iter().map(|Feature { name, kind, notation, .. }| NeededColumn {
            name,
            kind: *kind,
            notation: *notation,
        });
        let texts = self.texts.iter().map(|text| NeededColumn {
            name: &text.name,
            kind: Kind::Text,
            notation: Notation::default(),
        });
        features.chain(texts)
    }

    /// The number of features that the columns of text have together.
    pub fn text_width(&self) -> usize {
        self.texts.iter().map(|column| column.mean.len()).sum()
    }

    /// Whether a schema that was read from a file is consistent.
    pub fn is_valid(&self) -> bool {
        let features = self.features.len();
        let has_parts =
            self.key.as_ref().is_none_or(|key| key.suits(features)) && self.time.is_none_or(|time| time < features);
        has_parts
            && self.features.iter().all(|feature| match &feature.coding {
                Coding::Category(categories) => categories.list.common <= categories.list.keys.len(),
                _ => true,
            })
    }

    /// How each row of these columns, whose `compact` form this is, stands to those of training.
    pub fn situations(&self, columns: &[&Values], compact: ArrayView2<f32>) -> Vec<Situation> {
        let last_date = self.time.and_then(|time| match &self.features[time].coding {
            Coding::Date { scale, .. } => Some((columns[time], scale.range[1])),
            _ => None,
        });
        let horizon = |row| last_date.map(|(dates, last)| dates.number(row) - last).filter(|&horizon| horizon > 0.0);
        let situation = |(row, cells)| Situation {
            has_new_key: self.key.as_ref().is_some_and(|key| !key.has(cells)),
            horizon: horizon(row).map_or(0.0, |horizon| horizon.min(1e30)),
        };
        compact.outer_iter().enumerate().map(situation).collect()
    }

    /// Brings a table into its compact form, from one column for each feature.
    ///
    /// A number is standardised, and a category becomes its index among the keys, where a new one comes last.
    /// A missing value is NaN. The features of any text are yet to be [appended](with_text).
    pub fn compact(&self, columns: &[&Values], rows: usize) -> Array2<f32> {
        let mut compact = Array2::zeros((rows, self.features.len()));
        for ((feature, values), mut column) in self.features.iter().zip(columns).zip(compact.columns_mut()) {
            match &feature.coding {
                Coding::Number(scale) | Coding::Date { scale, .. } => {
                    for (row, cell) in column.indexed_iter_mut() {
                        *cell = scale.standardise(values.number(row));
                    }
                }
                Coding::Category(categories) => {
                    let indices = categories.look_up(values);
                    let unseen = categories.list.keys.len();
                    for (row, cell) in column.indexed_iter_mut() {
                        *cell = values.code(row).map_or(f32::NAN, |code| indices[code].unwrap_or(unseen) as f32);
                    }
                }
            }
        }
        compact
    }
}

/// Appends the features of text to compact rows.
pub fn with_text(compact: &Array2<f32>, features: &Array2<f32>) -> Array2<f32> {
    let mut joined = Array2::zeros((compact.nrows(), compact.ncols() + features.ncols()));
    joined.slice_mut(s![.., ..compact.ncols()]).assign(compact);
    joined.slice_mut(s![.., compact.ncols()..]).assign(features);
    joined
}
