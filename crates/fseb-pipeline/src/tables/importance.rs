//! How much each column matters, by shuffling it among held-out rows.

use std::ops::Range;

use fseb_decide::Distributions;
use fseb_error::Result;
use fseb_folds::{FoldEnsemble, FoldTrainer};
use fseb_models::Mlp;
use fseb_predict::{Change, ColumnChanges};
use fseb_prepare::Labels;
use ndarray::{Array1, Array2, Axis};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::compact::CompactTable;

/// The rows that are shuffled have about this many cells together, but are never fewer or more than [`ROWS`].
const CELLS: usize = 60_000;
const ROWS: Range<usize> = 50..2000;
/// Progress is reported after this many rows.
const BATCH_ROWS: usize = 64;

/// The share by which shuffling each column raises the out-of-fold loss, the greatest first.
pub(super) fn rank_columns(
    table: &CompactTable,
    labels: &Labels,
    predictor: &FoldEnsemble<Mlp>,
    trainer: &FoldTrainer,
) -> Result<Vec<(String, f64)>> {
    let schema = &table.schema;
    let columns = schema.columns().count();
    if columns < 2 {
        return Ok(Vec::new());
    }
    let mut rows = trainer.plan.ordinary(&trainer.plan.held_out);
    rows.shuffle(&mut trainer.seed.stream("importance"));
    rows.truncate((CELLS / columns).clamp(ROWS.start, ROWS.end));

    let spec = &predictor.ensemble.spec;
    let mut members = Vec::new();
    for draws in &predictor.ensemble.members {
        let draws = draws.iter().map(|network| ColumnChanges::new(network, schema, spec.encoding));
        members.push(draws.collect::<Result<Vec<_>>>()?);
    }
    let changes: Vec<_> = (0..columns).map(|column| Change { column, from_row: 1 }).collect();
    // The loss of one row as it is, and then with each cell of the row before it. The rows are in a random order.
    let losses_of = |index: usize| -> Result<Array1<f64>> {
        let row = rows[index];
        let donor = rows[(index + rows.len() - 1) % rows.len()];
        let inputs = schema.expand(table.cells.select(Axis(0), &[row, donor]).view(), spec.encoding);
        let holds_out = |&member: &usize| predictor.results.folds[member].split.held_out.binary_search(&row).is_ok();
        let mut mean = Distributions::zeros((1 + columns, labels.task.outputs()));
        for member in (0..members.len()).filter(holds_out) {
            let outputs = members[member].iter().map(|draw| draw.outputs(&inputs, &changes));
            let outputs: Vec<Array2<f32>> = outputs.collect::<Result<_>>()?;
            let distributions = labels.task.mixture(&outputs, spec.temperatures[member])?;
            mean.scaled_add((predictor.results.rounds as f64).recip(), &distributions);
        }
        Ok(mean.outer_iter().map(|distribution| labels.targets[row].held_out_loss(distribution)).collect())
    };

    let mut losses = Array1::zeros(1 + columns);
    for start in (0..rows.len()).step_by(BATCH_ROWS) {
        trainer.log.progress("ranking the columns", start as f64 / rows.len() as f64)?;
        let batch = (start..rows.len().min(start + BATCH_ROWS)).into_par_iter().map(losses_of);
        for of_row in batch.collect::<Result<Vec<_>>>()? {
            losses += &of_row;
        }
    }
    let unshuffled_loss: f64 = losses[0];
    let growths = losses.iter().skip(1).map(|loss| loss / unshuffled_loss.max(1e-6) - 1.0);
    let mut importance: Vec<_> = schema.columns().map(|column| column.name.to_owned()).zip(growths).collect();
    importance.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(importance)
}
