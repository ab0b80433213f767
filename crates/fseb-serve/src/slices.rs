//! Cutting a request into slices, so that each takes the model a fraction of a second, and little memory.

use std::ops::Range;

use fseb::Kind;
use fseb::Model;

use crate::answers::Extras;

/// A slice has about this much, at most, of each thing that costs time or memory.
const ANSWER_BYTES: f64 = 65_536.0;
const REQUEST_BYTES: f64 = 131_072.0;
const CELLS: f64 = 50_000.0;
const TOKENS: f64 = 2048.0;
const EXPLAINED_CELLS: f64 = 5000.0;
const PIXELS: f64 = 200_000.0;
/// An encoder reads at most about this many tokens of a text. A token has at least one byte.
const TOKENS_A_TEXT: usize = 512;
/// Explaining a text encodes it this many times.
const ENCODINGS_TO_EXPLAIN: f64 = 17.0;
/// Explaining a row changes at least about this many cells.
const LEAST_EXPLAINED_CELLS: f64 = 100.0;

/// Estimates the *work* of an input, which is the share of a slice that it takes.
pub(crate) struct Workload {
    columns: f64,
    texts: usize,
    classes: f64,
    answer_bytes: f64,
    remark_bytes: f64,
    pixels: f64,
}

impl Workload {
    pub(crate) fn of(model: &Model) -> Self {
        let columns = model.columns();
        let classes = model.classes().or(model.tags()).unwrap_or_default();
        let mentions = if model.tags().is_some() { 3 } else { 2 };
        Self {
            columns: columns.len() as f64,
            texts: columns.iter().filter(|column| column.kind == Kind::Text).count(),
            classes: classes.len() as f64,
            // A class has a key and a probability, and may be in the set. A tag may be in the prediction too.
            answer_bytes: 250.0 + classes.iter().map(|class| mentions * class.len() + 32).sum::<usize>() as f64,
            remark_bytes: columns.iter().map(|column| column.name.len() + 40).sum::<usize>() as f64,
            pixels: model.photo_side().map_or(0.0, |side| f64::from(side).powi(2)),
        }
    }

    pub(crate) fn of_photo(&self) -> f64 {
        self.pixels / PIXELS
    }

    fn of_row(&self, bytes: usize, extras: Extras) -> f64 {
        let answer_bytes = self.answer_bytes + if extras.remarks { self.remark_bytes } else { 0.0 };
        let mut tokens = bytes.min(self.texts * TOKENS_A_TEXT) as f64;
        let mut explained_cells = 0.0;
        if extras.explanations {
            tokens *= ENCODINGS_TO_EXPLAIN;
            explained_cells = self.columns.max(LEAST_EXPLAINED_CELLS) * (1.0 + self.classes / 100.0);
        }
        let shares = [
            answer_bytes / ANSWER_BYTES,
            bytes as f64 / REQUEST_BYTES,
            self.columns / CELLS,
            tokens / TOKENS,
            explained_cells / EXPLAINED_CELLS,
        ];
        shares.into_iter().fold(0.0, f64::max)
    }

    /// How many of these rows make the next slice, and its work. A slice has at least one row, if there is any.
    pub(crate) fn next_slice(&self, rows: &[Range<usize>], extras: Extras) -> (usize, f64) {
        let mut work = 0.0;
        for (count, row) in rows.iter().enumerate() {
            let of_row = self.of_row(row.len(), extras);
            if count > 0 && work + of_row > 1.0 {
                return (count, work);
            }
            work += of_row;
        }
        (rows.len(), work)
    }
}
