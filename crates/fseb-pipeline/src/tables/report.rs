//! What the summary and the report say of a table.

use fseb_data::Rows;
use fseb_decide::{Scores, Summary};
use fseb_error::Result;
use fseb_folds::FoldTrainer;
use fseb_prepare::{Log, warn_of_joint_leak};
use fseb_report::ExampleView;

use super::contexts::rows_to_disturb;
use super::disturbance::Disturbance;
use super::importance::rank_columns;
use super::linear::linear_losses;
use super::rows::TableRows;
use super::trained::TrainedTable;
use crate::input_kind::{Comparisons, Corrupted, Reported};

/// The report tries these corruptions.
const CORRUPTIONS: [(Disturbance, &str); 6] = [
    (Disturbance::Moved, "One number moved by 20 standard deviations"),
    (Disturbance::Rescaled, "One number multiplied by 1,000"),
    (Disturbance::Noise, "Noise of 2 standard deviations on every number"),
    (Disturbance::Shuffle, "Each value taken from another row"),
    (Disturbance::BlendedText, "The meaning of another row's text mixed in"),
    (Disturbance::ShuffledText, "Text replaced by one of no meaning"),
];

impl Reported for TrainedTable<'_> {
    fn title(&self) -> Result<String> {
        Ok(self.rows.title())
    }

    fn compare(&self, trainer: &FoldTrainer) -> Result<Comparisons> {
        let TableRows { table, labels, .. } = self.rows;
        Ok(Comparisons {
            linear_losses: (!self.is_linear).then(|| linear_losses(self.frozen_table, labels, trainer)).transpose()?,
            importance: rank_columns(table, labels, &self.networks.predictor, trainer)?,
        })
    }

    fn warn_of_perfect_scores(&self, summary: &Summary, log: &Log) {
        // Scores that are perfect only for known keys or dates are no sign of a leak.
        let is_also_perfect = |(_, scores): &(String, Scores)| scores.accuracy > Some(0.99);
        if !self.has_named_leak && summary.situations.iter().all(is_also_perfect) {
            warn_of_joint_leak(summary, log);
        }
    }

    fn corrupt(&self, trainer: &FoldTrainer) -> Result<Vec<Corrupted>> {
        let table = self.rows.table;
        let tried = rows_to_disturb(trainer.plan);

        let mut corrupted = Vec::new();
        for (way, description) in CORRUPTIONS {
            let cells = table.disturbed(&tried, &[way], &trainer.plan.held_out, trainer.seed.fork("report", 0));
            // A corruption may leave a row as it was, such as by multiplying a 0. Bits compare missing values too.
            let has_changed = |&index: &usize| {
                let mut pairs = cells.row(index).into_iter().zip(table.cells.row(tried[index]));
                pairs.any(|(new, old)| new.to_bits() != old.to_bits())
            };
            let changed: Vec<_> = (0..tried.len()).filter(has_changed).collect();
            if !changed.is_empty() {
                let rows = tried.take_rows(&changed)?;
                let outputs = self.networks.predict_in_place_of(&rows, &cells.take_rows(&changed)?, table)?;
                corrupted.push(Corrupted { description, rows, outputs });
            }
        }
        Ok(corrupted)
    }

    fn example_view<'a>(&'a self, rows: &'a [usize], importance: &[(String, f64)]) -> ExampleView<'a> {
        self.rows.example_view(rows, importance)
    }
}
