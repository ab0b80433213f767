//! Predictions as the JSON of an answer.

use fseb::rows::{Column, JsonRow, RowLayout};
use fseb::{BadCells, Model, Outcome, Request};

/// What a request asks for beside the predictions.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Extras {
    pub explanations: bool,
    pub remarks: bool,
}

impl Extras {
    /// The request to the model. A value that cannot be read never fails the rows that were sent with it.
    pub(crate) fn request(self) -> Request {
        let mut request = Request::default();
        request.explain = self.explanations;
        request.remarks = self.remarks;
        request.bad_cells = BadCells::List;
        request
    }
}

/// Writes one answer, some predictions at a time.
pub(crate) struct AnswerWriter<'a> {
    layout: RowLayout<'a>,
    columns: Vec<Column>,
    has_remarks: bool,
    rows_written: u64,
}

impl<'a> AnswerWriter<'a> {
    pub(crate) fn new(model: &'a Model, extras: Extras) -> Self {
        let layout = model.layout(&extras.request());
        Self { columns: layout.columns(), layout, has_remarks: extras.remarks, rows_written: 0 }
    }

    /// Returns the next part of the answer. Only an answer with no predictions may have a part with none.
    pub(crate) fn write(&mut self, outcomes: Vec<Outcome>, is_last: bool) -> serde_json::Result<Vec<u8>> {
        let mut json = if self.rows_written == 0 { br#"{"predictions":["#.to_vec() } else { Vec::new() };
        for mut outcome in outcomes {
            if self.rows_written > 0 {
                json.push(b',');
            }
            self.rows_written += 1;
            // The model numbered the rows of a whole batch, which may be of several requests.
            outcome.row = self.rows_written;
            let cells = self.layout.cells(&outcome);
            let remarks = self.has_remarks.then_some(&outcome.remarks[..]);
            serde_json::to_writer(&mut json, &JsonRow { columns: &self.columns, cells, remarks })?;
        }
        if is_last {
            json.extend(b"]}");
        }
        Ok(json)
    }
}
