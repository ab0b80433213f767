//! Keeping context points off the rows of a rare class.
//!
//! Such rows often lie in a tail of the data, where disturbed rows land too. The prior would then outweigh the few labels.

use fseb_decide::AnyTask;
use fseb_inputs::{Coding, Schema};
use fseb_prepare::Labels;
use ndarray::{Array2, ArrayView1, Axis};

use super::compact::CompactTable;

/// At most this many rows stand for the rare classes.
const MOST_ROWS: usize = 128;

/// Whether each class has under a tenth of the rows, and under half of an even share. A number has no classes.
pub(super) fn rare_classes(task: &AnyTask) -> Vec<bool> {
    let AnyTask::Classify(task) = task else { return Vec::new() };
    task.base_rates.iter().map(|&rate| rate < (0.5 / task.classes.len() as f64).min(0.1)).collect()
}

/// The surroundings of some rows of rare classes.
#[derive(Default)]
pub(super) struct RareRows {
    cells: Array2<f32>,
    /// The squared distance of each row from the second nearest of the others.
    reaches: Vec<f32>,
}

/// The squared distance of two compact rows. Numbers are standardised, and any other difference but a date's counts as 1.
fn distance(schema: &Schema, one: ArrayView1<f32>, other: ArrayView1<f32>) -> f32 {
    let of_cell = |((&one, &other), coding): ((&f32, &f32), &Coding)| match coding {
        Coding::Date { .. } => 0.0,
        _ if one.is_nan() || other.is_nan() => f32::from(one.is_nan() != other.is_nan()),
        Coding::Number(_) => (one - other).powi(2),
        Coding::Category(_) => f32::from(one != other),
    };
    one.iter().zip(&other).zip(schema.features.iter().map(|feature| &feature.coding)).map(of_cell).sum()
}

impl RareRows {
    /// Finds them among the `training` rows. The contexts of text are not near its rows in this sense, so it has none.
    pub(super) fn among(training: &[usize], table: &CompactTable, labels: &Labels) -> Self {
        let is_rare = rare_classes(&labels.task);
        let is_of_rare = |&row: &usize| labels.targets[row].class().is_some_and(|class| is_rare[class]);
        let rows: Vec<_> = training.iter().copied().filter(is_of_rare).collect();
        if rows.len() < 3 || !table.schema.texts.is_empty() {
            return Self::default();
        }
        let rows: Vec<_> = rows.iter().copied().step_by(rows.len().div_ceil(MOST_ROWS)).collect();
        let cells = table.cells.select(Axis(0), &rows);
        let reach = |row: ArrayView1<f32>| {
            let mut distances: Vec<_> = cells.outer_iter().map(|other| distance(&table.schema, row, other)).collect();
            // The nearest is the row itself.
            *distances.select_nth_unstable_by(2, f32::total_cmp).1
        };
        Self { reaches: cells.outer_iter().map(reach).collect(), cells }
    }

    /// Whether a compact row is as near to one of these as they are to each other.
    pub(super) fn surround(&self, schema: &Schema, row: ArrayView1<f32>) -> bool {
        self.cells.outer_iter().zip(&self.reaches).any(|(rare, &reach)| distance(schema, rare, row) <= reach)
    }
}
