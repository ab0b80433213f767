//! How much each column matters, by shuffling it among held-out rows.

use std::ops::Range;

use ndarray::{Array2, Axis, s};
use rand::seq::SliceRandom;

use super::compact::CompactTable;
use crate::error::Result;
use crate::train::folds::fold_ensemble::FoldEnsemble;
use crate::train::folds::trainer::FoldTrainer;
use crate::train::labels::Labels;

/// The rows that are shuffled have about this many cells together, but are never fewer or more than [`ROWS`].
const CELLS: usize = 60_000;
const ROWS: Range<usize> = 50..2000;

/// The share by which shuffling each column raises the out-of-fold loss, the greatest first.
pub(super) fn rank_columns(
    table: &CompactTable,
    labels: &Labels,
    predictor: &FoldEnsemble<fseb_models::Mlp>,
    trainer: &FoldTrainer,
) -> Result<Vec<(String, f64)>> {
    let schema = &table.schema;
    let columns = schema.columns().count();
    if columns < 2 {
        return Ok(Vec::new());
    }
    let mut stream = trainer.seed.stream("importance");
    let mut rows = trainer.plan.held_out.to_vec();
    rows.shuffle(&mut stream);
    rows.truncate((CELLS / columns).clamp(ROWS.start, ROWS.end));
    let loss_of = |cells: &Array2<f32>| -> Result<f64> {
        let inputs = schema.expand(cells.view(), predictor.ensemble.spec.encoding);
        let distributions = predictor.predict_in_place_of(&rows, &inputs)?;
        Ok(rows
            .iter()
            .zip(distributions.outer_iter())
            .map(|(&row, of_row)| labels.targets[row].held_out_loss(of_row))
            .sum())
    };

    // The rows are in a random order, so each can take the cells of the one before it.
    let original = table.cells.select(Axis(0), &rows);
    let donors: Vec<_> = (0..rows.len()).map(|index| (index + rows.len() - 1) % rows.len()).collect();
    let moved = original.select(Axis(0), &donors);
    let unshuffled_loss = loss_of(&original)?.max(1e-6);
    let widths = schema.features.iter().map(|_| 1).chain(schema.texts.iter().map(|text| text.mean.len()));
    let mut importance = Vec::new();
    let mut start = 0;
    for (column, width) in schema.columns().zip(widths) {
        trainer.log.progress("ranking the columns", importance.len() as f64 / columns as f64)?;
        let mut cells = original.clone();
        cells.slice_mut(s![.., start..start + width]).assign(&moved.slice(s![.., start..start + width]));
        importance.push((column.name.to_owned(), loss_of(&cells)? / unshuffled_loss - 1.0));
        start += width;
    }
    importance.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(importance)
}
