//! What a model knows of each column, and the checks of new values against that.

use std::collections::HashMap;

use fseb_data::table::{Kind, Notation, Values, category_key};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::Reason;
use crate::calibration::Flag;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub target: String,
    pub target_notation: Notation,
    /// As in the `Format` of training. They hold at prediction too.
    pub missing: Vec<String>,
    pub not_missing: Vec<String>,
    pub features: Vec<Feature>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub name: String,
    pub kind: Kind,
    pub notation: Notation,
    /// Whether training had missing values.
    pub gaps: bool,
    pub coding: Coding,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Coding {
    Measure(Scale),
    /// A date or time. It is held within the range of training and is never a reason to abstain.
    Moment {
        scale: Scale,
        /// Periods in days, of which training spans at least one.
        cycles: Vec<f64>,
    },
    Category(Levels),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    pub mean: f64,
    pub std: f64,
    pub range: [f64; 2],
    /// Quantiles, standardised and strictly rising.
    pub edges: Vec<f32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "SavedLevels", into = "SavedLevels")]
pub(crate) struct Levels {
    pub saved: SavedLevels,
    index: HashMap<String, usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedLevels {
    /// The key of each category of training, the most frequent first.
    pub keys: Vec<String>,
    /// So many have an input of their own. The others share one.
    pub common: usize,
    /// Whether new categories are rare enough to be a reason to abstain.
    pub closed: bool,
}

impl From<SavedLevels> for Levels {
    fn from(saved: SavedLevels) -> Self {
        Self { index: saved.keys.iter().cloned().zip(0..).collect(), saved }
    }
}

impl From<Levels> for SavedLevels {
    fn from(levels: Levels) -> Self {
        levels.saved
    }
}

impl Scale {
    pub(crate) fn standardise(&self, value: f64) -> f32 {
        ((value - self.mean) / self.std) as f32
    }

    /// How far a value lies past the range and a margin, in standard deviations. The margin lets an ordinary row set
    /// a new record.
    fn excess(&self, value: f64) -> f64 {
        let [low, high] = self.range;
        ((low - value).max(value - high) - (2.0 * self.std).max((high - low) / 4.0)) / self.std
    }
}

impl Levels {
    /// The place of each of a column's names among the keys.
    fn places(&self, values: &Values) -> Vec<Option<usize>> {
        match values {
            Values::Names { names, .. } => {
                names.iter().map(|name| self.index.get(&category_key(name)).copied()).collect()
            }
            Values::Numbers(_) => Vec::new(),
        }
    }
}

fn code(values: &Values, row: usize) -> Option<usize> {
    match values {
        Values::Names { codes, .. } => codes[row].map(|code| code as usize),
        Values::Numbers(_) => None,
    }
}

impl Schema {
    /// One value a cell: a standardised number, or the place of a category, where a new one comes last. NaN is missing.
    pub(crate) fn compact(&self, columns: &[&Values], rows: usize) -> Array2<f32> {
        let mut compact = Array2::zeros((rows, self.features.len()));
        for ((feature, values), mut column) in self.features.iter().zip(columns).zip(compact.columns_mut()) {
            match &feature.coding {
                Coding::Measure(scale) | Coding::Moment { scale, .. } => {
                    column.indexed_iter_mut().for_each(|(row, cell)| *cell = scale.standardise(values.number(row)));
                }
                Coding::Category(levels) => {
                    let places = levels.places(values);
                    let place = |code: usize| places[code].unwrap_or(levels.saved.keys.len()) as f32;
                    column.indexed_iter_mut().for_each(|(row, cell)| *cell = code(values, row).map_or(f32::NAN, place));
                }
            }
        }
        compact
    }

    /// For each of these rows, the check that it fails by most.
    pub(crate) fn flags(
        &self,
        columns: &[&Values],
        rows: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> Vec<Option<Flag>> {
        let mut flags: Vec<Option<Flag>> = vec![None; rows.len()];
        for (feature, values) in self.features.iter().zip(columns) {
            let places =
                if let Coding::Category(levels) = &feature.coding { levels.places(values) } else { Vec::new() };
            for (row, worst) in rows.clone().zip(&mut flags) {
                let (column, value, code) = (|| feature.name.clone(), values.number(row), code(values, row));
                let flag = match (&feature.coding, code) {
                    (_, None) if value.is_nan() && !feature.gaps => (Reason::Missing { column: column() }, 0.0),
                    (Coding::Measure(scale), _) if scale.excess(value) > 0.0 => {
                        (Reason::OutOfRange { column: column(), value, range: scale.range }, scale.excess(value))
                    }
                    (Coding::Category(levels), Some(code)) if levels.saved.closed && places[code].is_none() => (
                        Reason::UnseenCategory { column: column(), value: values.name(row).unwrap_or_default().into() },
                        0.5,
                    ),
                    _ => continue,
                };
                if worst.as_ref().is_none_or(|worst| flag.1 > worst.1) {
                    *worst = Some(flag);
                }
            }
        }
        flags
    }
}
