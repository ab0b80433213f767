//! The outcomes of some inputs, one at a time.

use std::fmt;

use fseb_error::Result;

use crate::outcome::Outcome;
use crate::predictor::{Batch, Batches};
use crate::rows::RowLayout;

/// The [`Outcome`] of each input, in order. They are made a batch at a time, so memory does not grow with a file's length.
#[must_use]
pub struct Predictions<'a> {
    layout: RowLayout<'a>,
    source: Batches<'a>,
    ready: std::vec::IntoIter<Outcome>,
    rows_so_far: u64,
}

impl<'a> Predictions<'a> {
    pub(crate) fn new(layout: RowLayout<'a>, source: Batches<'a>) -> Self {
        Self { layout, source, ready: Vec::new().into_iter(), rows_so_far: 0 }
    }

    /// Says in words what of the input is not read as rows, cells or photos, and what had to be assumed.
    pub fn notes(&self) -> &[String] {
        &self.source.notes
    }

    /// How the outcomes become the rows of a table.
    pub fn layout(&self) -> RowLayout<'a> {
        self.layout.clone()
    }

    /// The batches, before their rows are numbered and given their kept cells.
    pub(crate) fn into_batches(self) -> Box<dyn Iterator<Item = Result<Batch>> + 'a> {
        self.source.batches
    }

    fn complete(&mut self, Batch { mut outcomes, kept, .. }: Batch) -> Vec<Outcome> {
        for (index, outcome) in outcomes.iter_mut().enumerate() {
            self.rows_so_far += 1;
            outcome.row = self.rows_so_far;
            let text_in =
                |values: &fseb_table::Values| values.name(index).filter(|text| !text.is_empty()).map(String::from);
            outcome.kept = kept.iter().map(|column| text_in(&column.values)).collect();
        }
        outcomes
    }
}

impl Iterator for Predictions<'_> {
    type Item = Result<Outcome>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(outcome) = self.ready.next() {
                return Some(Ok(outcome));
            }
            match self.source.batches.next()? {
                Ok(batch) => self.ready = self.complete(batch).into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl fmt::Debug for Predictions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Predictions").field("rows_so_far", &self.rows_so_far).finish_non_exhaustive()
    }
}
