//! An ensemble whose members were trained on different splits, and its out-of-fold predictions.

use fseb_data::Rows;
use ndarray::{Array1, Array2, Axis};

use super::early_stopping::History;
use crate::calibration::BySubset;
use crate::ensemble::{Ensemble, EnsembleSpec, FromSpec, HostInput, outputs};
use crate::error::Result;
use crate::running_mean::RunningMean;
use crate::task::{Distributions, Task};
use crate::train::recipe::Recipe;
use crate::train::splits::{FOLDS, Split};

pub(in crate::train) struct FoldEnsemble<N> {
    /// It has one member for each split, in their order.
    pub ensemble: Ensemble<N>,
    pub results: FoldResults,
}

/// What training an ensemble found out, whatever its kind of network.
pub(in crate::train) struct FoldResults {
    pub spec: EnsembleSpec,
    pub task: Task,
    pub recipe: Recipe,
    /// Each held-out row was held out by this many of the folds.
    pub rounds: usize,
    pub folds: Vec<Fold>,
}

/// The outcome of training on one split.
pub(in crate::train) struct Fold {
    pub split: Split,
    pub history: History,
    /// The prediction for each of the split's held-out rows, at a step that other rows chose.
    pub predictions: Distributions,
}

/// Some rows that one fold held out.
struct HeldOutByFold {
    fold: usize,
    /// Their indices among the rows that were asked for.
    asked: Vec<usize>,
    /// Their indices among the held-out rows of the fold.
    in_fold: Vec<usize>,
}

impl FoldResults {
    /// Predicts each of these held-out rows with the folds that held it out.
    pub(in crate::train) fn out_of_fold(&self, rows: &[usize]) -> Result<Distributions> {
        self.mixture_over_folds(rows, |held_out| Ok(self.predictions_of(held_out)))
    }

    /// Estimates how much the mean that [`out_of_fold`](Self::out_of_fold) gives each row would vary if the folds were
    /// drawn again. That takes at least two rounds.
    pub(in crate::train) fn variance_between_rounds(&self, rows: &[usize]) -> Result<Array1<f64>> {
        let folds = self.over_folds(rows, |held_out| Ok(self.predictions_of(held_out)))?;
        Ok(folds.variance_of_means() / (self.rounds - 1) as f64)
    }

    /// The median of the steps whose weights were kept.
    pub(in crate::train) fn median_best_step(&self) -> usize {
        let mut steps: Vec<_> = self.folds.iter().map(|fold| fold.history.kept().step).collect();
        steps.sort_unstable();
        steps[steps.len() / 2]
    }

    fn predictions_of(&self, held_out: &HeldOutByFold) -> Distributions {
        self.folds[held_out.fold].predictions.select(Axis(0), &held_out.in_fold)
    }

    /// Mixes, for each of `rows`, what `predict` gives for the folds that held it out.
    fn mixture_over_folds(
        &self,
        rows: &[usize],
        predict: impl Fn(&HeldOutByFold) -> Result<Distributions>,
    ) -> Result<Distributions> {
        Ok(self.over_folds(rows, predict)?.mean(&self.task, self.disagreement_factor(self.rounds)))
    }

    /// A new row is predicted by all folds, and their means vary more than those of so few `members`. This scales the
    /// disagreement up to what all would show, so that the calibration holds for new rows.
    fn disagreement_factor(&self, members: usize) -> f64 {
        let share_seen_by = |samples: usize| 1.0 - 1.0 / samples as f64;
        if self.spec.adds_disagreement && members > 1 {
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

impl<N: FromSpec> FoldEnsemble<N> {
    /// Predicts all these rows of a cross-validation with each kind of subset of the members. `inputs_of` is given a batch
    /// of the rows.
    pub(in crate::train) fn predict_by_subsets(
        &self,
        rows: usize,
        inputs_of: impl Fn(&[usize]) -> HostInput<N>,
    ) -> Result<BySubset<Distributions>> {
        let FoldResults { task, recipe, rounds, folds, .. } = &self.results;
        let mut held_out = RunningMean::new(rows, task);
        let mut few = RunningMean::new((FOLDS - 1) * rows, task);
        let mut many = RunningMean::new(rows, task);
        for batch in (0..rows).collect::<Vec<_>>().chunks(recipe.batch_size) {
            let inputs = inputs_of(batch);
            for member in 0..folds.len() {
                let outputs_of = |network: &N| outputs(network, &inputs);
                let predicted = self.ensemble.predict_with_members(member..member + 1, task, outputs_of)?;
                // A member trained on the rows that each other fold of its round held out.
                for distance in 0..FOLDS {
                    let fold = &folds[member / FOLDS * FOLDS + (member + distance) % FOLDS];
                    let is_of_fold = |&place: &usize| fold.split.held_out.binary_search(&batch[place]).is_ok();
                    let places: Vec<_> = (0..batch.len()).filter(is_of_fold).collect();
                    let of_places = predicted.select(Axis(0), &places);
                    let rows_of_fold = || places.iter().map(|&place| batch[place]);
                    if distance == 0 {
                        held_out.add(rows_of_fold(), &of_places);
                    } else {
                        few.add(rows_of_fold().map(|row| (distance - 1) * rows + row), &of_places);
                        many.add(rows_of_fold(), &of_places);
                    }
                }
            }
        }
        let mean = |sums: RunningMean, members| sums.mean(task, self.results.disagreement_factor(members));
        Ok(BySubset {
            held_out: mean(held_out, *rounds),
            few: mean(few, *rounds),
            many: mean(many, folds.len() - rounds),
        })
    }

    /// Whether every round of its cross-validation has all its folds, which a table of very few groups cannot fill.
    pub(in crate::train) fn has_every_fold(&self) -> bool {
        self.results.folds.len() == FOLDS * self.results.rounds
    }

    /// Predicts inputs that were each made from one of these held-out `rows`, with the folds that held that row out.
    pub(in crate::train) fn predict_in_place_of(&self, rows: &[usize], inputs: &HostInput<N>) -> Result<Distributions> {
        let FoldResults { task, recipe, .. } = &self.results;
        self.results.mixture_over_folds(rows, |held_out| {
            let outputs_of = |network: &N| {
                let mut all = Array2::zeros((0, task.outputs()));
                for batch in held_out.asked.chunks(recipe.batch_size) {
                    all = all.chain_rows(outputs(network, &inputs.take_rows(batch)?)?)?;
                }
                Ok(all)
            };
            self.ensemble.predict_with_members(held_out.fold..held_out.fold + 1, task, outputs_of)
        })
    }
}
