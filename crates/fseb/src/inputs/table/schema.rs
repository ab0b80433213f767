//! What a model knows of each column of its table. These types are part of the model format.

use fseb_data::table::{CategoryIndex, Format, Kind, Notation, Values};
use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use crate::inputs::text::features::TextColumn;

/// Standardised numbers are squashed to within this. Far past the context points, a network is sure of itself again.
pub(super) const CEILING: f32 = 8.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub target: String,
    pub target_notation: Notation,
    /// The marks of a missing value that were declared in training. They hold at prediction too.
    pub missing: Vec<String>,
    /// The usual marks of a missing value that were declared to be ordinary values.
    pub not_missing: Vec<String>,
    /// The numbers that training took for marks of a missing target, though they were not declared.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_marks: Vec<f64>,
    pub features: Vec<Feature>,
    /// Wherever columns are listed, these follow the features.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<TextColumn>,
}

/// How a column that a model needs is to be read.
pub(crate) struct NeededColumn<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub notation: Notation,
}

/// A column that is an input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub name: String,
    pub kind: Kind,
    pub notation: Notation,
    /// Whether training had missing values in this column.
    #[serde(rename = "gaps")]
    pub has_missing: bool,
    pub coding: Coding,
}

/// How the values of a column are turned into numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Coding {
    #[serde(rename = "measure")]
    Number(Scale),
    /// A date or time. It is held within the range of training, and is never a reason to abstain.
    #[serde(rename = "moment")]
    Date {
        scale: Scale,
        /// The periods of the cycles that training went all the way round, in days.
        cycles: Vec<f64>,
    },
    Category(Categories),
}

/// The distribution of a column's numbers in training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    pub mean: f64,
    pub std: f64,
    pub range: [f64; 2],
    /// The edges of the bins, or the knots of the embedding. They are standardised, and strictly rising.
    pub edges: Vec<f32>,
    /// The mean and the standard deviation of the training values' positions among the edges.
    #[serde(default)]
    pub positions: [f32; 2],
}

impl Scale {
    pub(crate) fn standardise(&self, value: f64) -> f32 {
        ((value - self.mean) / self.std) as f32
    }

    /// The place of a standardised value among the edges, from 0 at the first to one less than their number at the last.
    pub(crate) fn position(&self, standardised: f32) -> f32 {
        let above = self.edges.partition_point(|&edge| edge <= standardised);
        match (above.checked_sub(1), self.edges.get(above)) {
            (Some(below), Some(high)) => below as f32 + (standardised - self.edges[below]) / (high - self.edges[below]),
            (below, _) => below.unwrap_or(0) as f32,
        }
    }

    /// Undoes [`standardise`](Self::standardise).
    pub(crate) fn in_units(&self, standardised: f32) -> f64 {
        f64::from(standardised) * self.std + self.mean
    }
}

/// The categories of a column, with an index for looking them up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "CategoryList", into = "CategoryList")]
pub(crate) struct Categories {
    pub list: CategoryList,
    index: CategoryIndex,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CategoryList {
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
    /// Finds each of a column's distinct names among the keys. A category that training never had gets `None`.
    pub(super) fn look_up(&self, values: &Values) -> Vec<Option<usize>> {
        match values {
            Values::Names { names, .. } => names.iter().map(|name| self.index.find(name)).collect(),
            Values::Numbers(_) => Vec::new(),
        }
    }
}

impl Schema {
    /// Adds to a format what training took for missing values, and what it did not.
    pub(crate) fn with_marks(&self, mut format: Format) -> Format {
        format.missing.extend_from_slice(&self.missing);
        format.not_missing.extend_from_slice(&self.not_missing);
        format
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = NeededColumn<'_>> {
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
    pub(crate) fn text_width(&self) -> usize {
        self.texts.iter().map(|column| column.mean.len()).sum()
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.features.iter().all(|feature| match &feature.coding {
            Coding::Category(categories) => categories.list.common <= categories.list.keys.len(),
            _ => true,
        })
    }

    /// Brings a table into its compact form, from one column for each feature.
    ///
    /// A number is standardised, and a category becomes its index among the keys, where a new one comes last.
    /// A missing value is NaN. The features of any text are yet to be [appended](with_text).
    pub(crate) fn compact(&self, columns: &[&Values], rows: usize) -> Array2<f32> {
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
pub(crate) fn with_text(compact: &Array2<f32>, features: &Array2<f32>) -> Array2<f32> {
    let mut joined = Array2::zeros((compact.nrows(), compact.ncols() + features.ncols()));
    joined.slice_mut(s![.., ..compact.ncols()]).assign(compact);
    joined.slice_mut(s![.., compact.ncols()..]).assign(features);
    joined
}
