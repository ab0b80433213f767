//! Predictions as the JSON of an answer.

use fseb::Model;
use fseb::rows::{Cell, Column, PredictionRows};
use serde::{Serialize, Serializer};

use crate::queue::Outcome;

#[derive(Serialize)]
struct Answer<'a> {
    predictions: Vec<Row<'a>>,
}

/// An object whose keys are in the order of the columns.
struct Row<'a> {
    columns: &'a [Column],
    cells: Vec<Cell<'a>>,
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.columns.iter().map(|column| &column.name).zip(&self.cells))
    }
}

pub(crate) fn to_json(model: &Model, outcomes: &[Outcome], explains: bool) -> serde_json::Result<String> {
    let layout = PredictionRows::new(model.classes(), explains);
    let columns = layout.columns(model.takes_photos());
    let mut predictions = Vec::new();
    for (number, outcome) in (1..).zip(outcomes) {
        // A photo that was sent has no path.
        let mut cells = vec![if model.takes_photos() { Cell::Missing } else { Cell::Count(number) }];
        match outcome {
            Ok(prediction) => layout.add_cells(prediction, &mut cells),
            Err(cause) => layout.add_unreadable(cause, &mut cells),
        }
        predictions.push(Row { columns: &columns, cells });
    }
    serde_json::to_string(&Answer { predictions })
}
