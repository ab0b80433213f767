//! From the columns of text of a table to inputs of its networks.

use fseb_table::Values;
use ndarray::{ArrayView1, ArrayViewMut2};
use serde::{Deserialize, Serialize};

/// A column of text that is an input. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TextColumn {
    /// Its name.
    pub name: String,
    /// Whether training had empty texts in this column.
    #[serde(rename = "gaps")]
    pub has_missing: bool,
    /// The mean of the vectors of its training texts.
    pub mean: Vec<f32>,
}

impl TextColumn {
    /// Turns the encoder's vectors into features, which are centred and have a mean square of 1. Zeros stay zeros.
    pub fn standardise(&self, mut vectors: ArrayViewMut2<f32>) {
        let length_wanted = (self.mean.len() as f32).sqrt();
        for mut vector in vectors.outer_iter_mut().filter(|vector| vector.iter().any(|&value| value != 0.0)) {
            vector -= &ArrayView1::from(&self.mean);
            vector *= length_wanted / vector.dot(&vector).sqrt().max(1e-3);
        }
    }
}

/// Whether a text has nothing but white space.
pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// The text in a row, unless it is missing or blank.
pub fn text_in(values: &Values, row: usize) -> Option<&str> {
    values.name(row).filter(|text| !is_blank(text))
}

/// The text in each of the first `rows`. It is empty where it is missing or blank.
pub fn texts_in(values: &Values, rows: usize) -> impl Iterator<Item = &str> {
    (0..rows).map(|row| text_in(values, row).unwrap_or_default())
}
