//! An ensemble of networks whose members were trained on different splits.

use fseb_data::Rows;
use fseb_decide::{BySubset, Distributions, RunningMean};
use fseb_error::Result;
use fseb_predict::{Ensemble, FromSpec, HostInput, outputs};
use fseb_prepare::FOLDS;
use ndarray::{Array2, Axis};

use crate::results::FoldResults;

/// The networks of all folds, and what they predicted of the rows that they held out.
#[derive(Clone)]
pub struct FoldEnsemble<N> {
    /// It has one member for each split, in their order.
    pub ensemble: Ensemble<N>,
    /// The predictions of the held-out rows.
    pub results: FoldResults,
    /// This many rows go through a network at once.
    pub batch_size: usize,
}

impl<N: FromSpec> FoldEnsemble<N> {
    /// Predicts all these rows of a cross-validation with each kind of subset of the members. `inputs_of` is given a batch
    /// of the rows.
    pub fn predict_by_subsets(
        &self,
        rows: usize,
        inputs_of: impl Fn(&[usize]) -> HostInput<N>,
    ) -> Result<BySubset<Distributions>> {
        let FoldResults { task, rounds, folds, .. } = &self.results;
        let mut held_out = RunningMean::new(rows, task);
        let mut few = RunningMean::new((FOLDS - 1) * rows, task);
        let mut many = RunningMean::new(rows, task);
        for batch in (0..rows).collect::<Vec<_>>().chunks(self.batch_size) {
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
    pub fn has_every_fold(&self) -> bool {
        self.results.folds.len() == FOLDS * self.results.rounds
    }

    /// Predicts inputs that were each made from one of these held-out `rows`, with the folds that held that row out.
    pub fn predict_in_place_of(&self, rows: &[usize], inputs: &HostInput<N>) -> Result<Distributions> {
        let FoldResults { task, .. } = &self.results;
        self.results.mixture_over_folds(rows, |held_out| {
            let outputs_of = |network: &N| {
                let mut all = Array2::zeros((0, task.outputs()));
                for batch in held_out.asked.chunks(self.batch_size) {
                    all = all.chain_rows(outputs(network, &inputs.take_rows(batch)?)?)?;
                }
                Ok(all)
            };
            self.ensemble.predict_with_members(held_out.fold..held_out.fold + 1, task, outputs_of)
        })
    }
}
