//! Training the members of an ensemble, side by side where they are small.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::tensor::Device;
use fseb_data::Seed;
use fseb_models::Weights;
use fseb_train::in_parallel;

use super::data::FoldData;
use super::early_stopping::EarlyStopping;
use super::fold_ensemble::{Fold, FoldEnsemble, FoldResults};
use super::member::MemberTrainer;
use crate::ensemble::{Ensemble, EnsembleSpec, FromSpec, HostInput};
use crate::error::{Error, Result};
use crate::task::Task;
use crate::train::checkpoints::Checkpoints;
use crate::train::log::Log;
use crate::train::recipe::Recipe;
use crate::train::splits::{FOLDS, Split, SplitPlan};

/// Makes the data for the member that trains on one split.
type DataOfSplit<'a, X> = dyn Fn(&Split) -> Result<FoldData<'a, X>> + Sync + 'a;

/// An ensemble to train.
pub(in crate::train) struct EnsembleJob<'a, X> {
    /// This names the checkpoints and keys the seeds. Another key gives another model, and loses unfinished trainings.
    pub key: &'static str,
    /// The ensemble as it is to be saved. Training fills in its draws and temperatures.
    pub spec: EnsembleSpec,
    pub task: Task,
    pub recipe: Recipe,
    /// Each held-out row is held out by this many members.
    pub rounds: usize,
    /// Whether the members of the second, fourth and later even rounds keep their last weights, and not their best.
    pub finishes_every_other_round: bool,
    /// Whether a network is too small to keep several threads busy, so that several should train at once.
    pub is_small: bool,
    /// Every member starts from these weights, if there are any. Otherwise each draws its own.
    pub initial_weights: Option<&'a Weights>,
    pub data: Box<DataOfSplit<'a, X>>,
}

/// Trains ensembles on the splits of one plan.
pub(in crate::train) struct FoldTrainer<'a> {
    pub plan: &'a SplitPlan,
    pub seed: Seed,
    /// This device has autodiff.
    pub device: &'a Device,
    pub checkpoints: &'a Checkpoints<'a>,
    pub log: &'a Log<'a>,
}

impl FoldTrainer<'_> {
    /// Trains an ensemble, and reports its progress under the name `stage`. Each member has its own seed, so the order in
    /// which they finish has no effect.
    pub(in crate::train) fn train<N: FromSpec>(
        &self,
        stage: &str,
        job: EnsembleJob<HostInput<N>>,
    ) -> Result<FoldEnsemble<N>> {
        let splits = self.plan.splits(job.rounds, self.seed.fork(job.key, 0))?;
        let side_by_side = self.checkpoints.cluster.ranks() == 1 && job.is_small;
        let workers = if side_by_side { rayon::current_num_threads().min(splits.len()) } else { 1 };
        let threads = NonZeroUsize::new(rayon::current_num_threads() / workers).unwrap_or(NonZeroUsize::MIN);
        let progress = SharedProgress::new(splits.len());
        let outcomes = in_parallel(splits.iter(), workers, |number, split| {
            let report = |done| self.log.progress(stage, progress.update(number, done));
            self.train_member::<N>(&job, number, split, threads, &report).inspect_err(|_| self.log.stop())
        });
        self.assemble(&job, splits, without_errors(outcomes)?)
    }

    /// Trains the member with this `number`.
    fn train_member<N: FromSpec>(
        &self,
        job: &EnsembleJob<HostInput<N>>,
        number: usize,
        split: &Split,
        threads: NonZeroUsize,
        progress: &(dyn Fn(f64) -> Result<()> + Sync),
    ) -> Result<EarlyStopping> {
        let seed = self.seed.fork(job.key, 0).member(number as u32);
        let mut network = N::from_spec(&job.spec.network, seed, self.device)?;
        if let Some(weights) = job.initial_weights {
            network = weights.load_into(network)?;
        }
        let trainer = MemberTrainer {
            task: &job.task,
            recipe: &job.recipe,
            plan: self.plan,
            stops_early: !job.finishes_every_other_round || (number / FOLDS).is_multiple_of(2),
            seed,
            threads,
            checkpoints: self.checkpoints,
            checkpoint_name: format!("{}-{number}", job.key),
            progress,
        };
        trainer.train(network, (job.data)(split)?)
    }

    /// Builds an ensemble from the weights that were kept on each split.
    fn assemble<N: FromSpec>(
        &self,
        job: &EnsembleJob<HostInput<N>>,
        splits: Vec<Split>,
        kept_on_splits: Vec<EarlyStopping>,
    ) -> Result<FoldEnsemble<N>> {
        let device = self.device.clone().without_autodiff();
        let mut spec = EnsembleSpec { draws: job.recipe.draws(), temperatures: Vec::new(), ..job.spec.clone() };
        let mut members = Vec::new();
        let mut folds = Vec::new();
        for (split, kept) in splits.into_iter().zip(kept_on_splits) {
            let load_draw = |draw| N::with_weights(&spec.network, &kept.weights.under(&format!("{draw}.")), &device);
            members.push((0..spec.draws).map(load_draw).collect::<Result<_>>()?);
            spec.temperatures.push(kept.history.kept().temperature);
            folds.push(Fold { split, history: kept.history, predictions: kept.predictions });
        }
        let results =
            FoldResults { spec: spec.clone(), task: job.task.clone(), recipe: job.recipe, rounds: job.rounds, folds };
        Ok(FoldEnsemble { ensemble: Ensemble { spec, members }, results })
    }
}

/// Returns the results if all are good. Otherwise it returns the error that stopped the other members.
fn without_errors<T>(mut outcomes: Vec<Result<T>>) -> Result<Vec<T>> {
    outcomes.sort_by_key(|outcome| matches!(outcome, Err(Error::Stopped)));
    outcomes.into_iter().collect()
}

/// The progress of several members that train on different threads.
struct SharedProgress {
    thousandths_of_member: Vec<AtomicUsize>,
    thousandths_in_all: AtomicUsize,
}

impl SharedProgress {
    fn new(members: usize) -> Self {
        let thousandths_of_member = (0..members).map(|_| AtomicUsize::new(0)).collect();
        Self { thousandths_of_member, thousandths_in_all: AtomicUsize::new(0) }
    }

    /// Records the share of one member that is done, and returns the share of all members.
    fn update(&self, member: usize, done: f64) -> f64 {
        let now = (1000.0 * done) as usize;
        let before = self.thousandths_of_member[member].fetch_max(now, Ordering::Relaxed);
        let gained = now.saturating_sub(before);
        let in_all = self.thousandths_in_all.fetch_add(gained, Ordering::Relaxed) + gained;
        in_all as f64 / (1000 * self.thousandths_of_member.len()) as f64
    }
}
