//! Predictions as the JSON of an answer.

use fseb::rows::{Cell, Column, PredictionRows};
use fseb::{Model, Remark};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::queue::Outcome;

/// What a request asks for beside the predictions.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Extras {
    pub explanations: bool,
    pub remarks: bool,
}

/// Writes one answer, some predictions at a time.
pub(crate) struct AnswerWriter<'a> {
    layout: PredictionRows<'a>,
    columns: Vec<Column>,
    has_row_numbers: bool,
    has_remarks: bool,
    rows_written: u64,
}

/// An object whose keys are in the order of the columns.
struct Row<'a> {
    columns: &'a [Column],
    cells: Vec<Cell<'a>>,
    remarks: Option<&'a [Remark]>,
}

impl Serialize for Row<'_> {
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

impl<'a> AnswerWriter<'a> {
    pub(crate) fn new(model: &'a Model, extras: Extras) -> Self {
        let layout = PredictionRows::new(model.classes(), extras.explanations);
        let columns = layout.columns(model.takes_photos());
        Self { layout, columns, has_row_numbers: !model.takes_photos(), has_remarks: extras.remarks, rows_written: 0 }
    }

    /// Returns the next part of the answer. Only an answer with no predictions may have a part with none.
    pub(crate) fn write(&mut self, outcomes: &[Outcome], is_last: bool) -> serde_json::Result<Vec<u8>> {
        let mut json = if self.rows_written == 0 { br#"{"predictions":["#.to_vec() } else { Vec::new() };
        for outcome in outcomes {
            if self.rows_written > 0 {
                json.push(b',');
            }
            self.rows_written += 1;
            // A photo that was sent has no path.
            let mut cells = vec![if self.has_row_numbers { Cell::Count(self.rows_written) } else { Cell::Missing }];
            match &outcome.prediction {
                Ok(prediction) => self.layout.add_cells(prediction, &mut cells),
                Err(cause) => self.layout.add_unreadable(cause, &mut cells),
            }
            let remarks = self.has_remarks.then_some(&outcome.remarks[..]);
            serde_json::to_writer(&mut json, &Row { columns: &self.columns, cells, remarks })?;
        }
        if is_last {
            json.extend(b"]}");
        }
        Ok(json)
    }
}
