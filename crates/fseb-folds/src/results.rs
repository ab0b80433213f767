//! The out-of-fold predictions of any learner, which are all that the pipeline needs to calibrate and score it.

use fseb_decide::{AnyTask, Distributions, RunningMean};
use fseb_error::Result;
use fseb_prepare::{Labels, Split, SplitPlan};
use ndarray::{Array1, Axis};

use crate::early_stopping::History;

/// What fitting a learner on every fold found out.
#[derive(Clone)]
pub struct FoldResults {
    /// The name under which the model records the recipe.
    pub name: String,
    /// The settings that the learner was fitted with.
    pub recipe: serde_json::Value,
    /// What was predicted.
    pub task: AnyTask,
    /// Whether the saved ensemble widens a regression by the disagreement of its members.
    pub adds_disagreement: bool,
    /// Each held-out row was held out by this many of the folds.
    pub rounds: usize,
    /// The folds of all rounds, in order.
    pub folds: Vec<Fold>,
}

/// The outcome of training on one split.
#[derive(Clone)]
pub struct Fold {
    /// The rows that were trained on, and those that were held out.
    pub split: Split,
    /// A learner that is not trained in steps has none.
    pub history: Option<History>,
    /// The prediction for each of the split's held-out rows, at a step that other rows chose.
    pub predictions: Distributions,
}

/// Some rows that one fold held out.
pub(crate) struct HeldOutByFold {
    pub fold: usize,
    /// Their indices among the rows that were asked for.
    pub asked: Vec<usize>,
    /// Their indices among the held-out rows of the fold.
    in_fold: Vec<usize>,
}

impl FoldResults {
    /// Predicts each of these held-out rows with the folds that held it out.
    pub fn out_of_fold(&self, rows: &[usize]) -> Result<Distributions> {
        self.mixture_over_folds(rows, |held_out| Ok(self.predictions_of(held_out)))
    }

    /// Estimates how much the mean that [`out_of_fold`](Self::out_of_fold) gives each row would vary if the folds were
    /// drawn again. That takes at least two rounds.
    pub fn variance_between_rounds(&self, rows: &[usize]) -> Result<Array1<f64>> {
        let folds = self.over_folds(rows, |held_out| Ok(self.predictions_of(held_out)))?;
        Ok(folds.variance_of_means() / (self.rounds - 1) as f64)
    }

    /// The [held-out loss](fseb_decide::Target::held_out_loss) of each row that the plan holds out, but for outliers.
    pub fn losses(&self, labels: &Labels, plan: &SplitPlan) -> Result<Array1<f64>> {
        let rows = plan.ordinary(&plan.held_out);
        let loss =
            |(&row, distribution): (&usize, _)| plan.weight(row) * labels.targets[row].held_out_loss(distribution);
        Ok(rows.iter().zip(self.out_of_fold(&rows)?.outer_iter()).map(loss).collect())
    }

    /// The history of each fold that was trained in steps.
    pub fn histories(&self) -> impl Iterator<Item = &History> {
        self.folds.iter().filter_map(|fold| fold.history.as_ref())
    }

    /// The median of the steps whose weights were kept.
    pub fn median_best_step(&self) -> Option<usize> {
        let mut steps: Vec<_> = self.histories().map(|history| history.kept().step).collect();
        steps.sort_unstable();
        steps.get(steps.len() / 2).copied()
    }

    fn predictions_of(&self, held_out: &HeldOutByFold) -> Distributions {
        self.folds[held_out.fold].predictions.select(Axis(0), &held_out.in_fold)
    }

    /// Mixes, for each of `rows`, what `predict` gives for the folds that held it out.
    pub(crate) fn mixture_over_folds(
        &self,
        rows: &[usize],
        predict: impl Fn(&HeldOutByFold) -> Result<Distributions>,
    ) -> Result<Distributions> {
        Ok(self.over_folds(rows, predict)?.mean(&self.task, self.disagreement_factor(self.rounds)))
    }

    /// A new row is predicted by all folds, and their means vary more than those of so few `members`. This scales the
    /// disagreement up to what all would show, so that the calibration holds for new rows.
    pub(crate) fn disagreement_factor(&self, members: usize) -> f64 {
        let share_seen_by = |samples: usize| 1.0 - 1.0 / samples as f64;
        if self.adds_disagreement && members > 1 {
            share_seen_by(self.folds.len()) / share_seen_by(members)
        } else {
            0.0
        }
    }

    /// Gathers, for each of `rows`, what `predict` gives for the folds that held it out.
    fn over_folds(
        &self,
        rows: &[usize],
        predict: impl Fn(&HeldOutByFold) -> Result<Distributions>,
    ) -> Result<RunningMean> {
        let mut running_mean = RunningMean::new(rows.len(), &self.task);
        for (fold, Fold { split, .. }) in self.folds.iter().enumerate() {
            let find = |(index, row)| Some((index, split.held_out.binary_search(row).ok()?));
            let (asked, in_fold) = rows.iter().enumerate().filter_map(find).unzip();
            let held_out = HeldOutByFold { fold, asked, in_fold };
            running_mean.add(held_out.asked.iter().copied(), &predict(&held_out)?);
        }
        Ok(running_mean)
    }
}
