//! Fitting any kind of model on each split of a plan, side by side where they are small.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::tensor::Device;
use fseb_data::Seed;
use fseb_error::{Error, Result};
use fseb_prepare::{Log, Split, SplitPlan};
use fseb_train::in_parallel;

use crate::checkpoints::shared::Checkpoints;
use crate::predecessor::Succession;

/// A way to fit a model to the training rows of one fold.
pub trait Learner: Sync {
    /// What is kept of one fold, such as the model and its predictions for the held-out rows.
    type Fitted: Send;

    /// Says which folds to fit.
    fn schedule(&self) -> FoldSchedule<'_>;

    /// Fits one fold.
    fn fit(&self, fold: &FoldJob) -> Result<Self::Fitted>;
}

/// Which folds a learner is fitted on, and how they share the cores.
pub struct FoldSchedule<'a> {
    /// This keys the splits and the seeds. Another key gives another model.
    pub key: &'a str,
    /// Each held-out row is held out by this many folds.
    pub rounds: usize,
    /// Whether one fit cannot keep several threads busy, so that several should run at once.
    pub is_small: bool,
}

/// One fold to fit.
pub struct FoldJob<'a> {
    /// The trainer of all folds.
    pub trainer: &'a FoldTrainer<'a>,
    /// Its place among the folds of all rounds.
    pub number: usize,
    /// The rows to train on, and those to hold out.
    pub split: &'a Split,
    /// Each fold has its own, so the order in which they finish has no effect.
    pub seed: Seed,
    /// The number of threads that this fit may use.
    pub threads: NonZeroUsize,
    /// This is told the share of the fit that is done. It fails if training is to stop.
    pub progress: &'a (dyn Fn(f64) -> Result<()> + Sync),
}

/// Fits learners on the splits of one plan.
#[derive(Clone, Copy)]
pub struct FoldTrainer<'a> {
    /// The plan that the splits come from.
    pub plan: &'a SplitPlan,
    /// The seed of the whole training.
    pub seed: Seed,
    /// This device has autodiff.
    pub device: &'a Device,
    /// An interrupted fit goes on from these.
    pub checkpoints: &'a Checkpoints<'a>,
    /// This is told of progress, notes and warnings.
    pub log: &'a Log<'a>,
    /// The older model, if the plan's folds are those on which its networks can go on training.
    pub succession: Option<&'a Succession<'a>>,
}

impl FoldTrainer<'_> {
    /// A trainer for other splits. An older network may have trained on what they hold out, so it has none.
    pub fn on_plan<'a>(&'a self, plan: &'a SplitPlan) -> FoldTrainer<'a> {
        FoldTrainer { plan, succession: None, ..*self }
    }

    /// Fits a learner on every fold, and reports its progress under the name `stage`.
    pub fn fit<L: Learner>(&self, stage: &str, learner: &L) -> Result<Vec<(Split, L::Fitted)>> {
        let FoldSchedule { key, rounds, is_small } = learner.schedule();
        let seed = self.seed.fork(key, 0);
        let splits = self.plan.splits(rounds, seed)?;
        let side_by_side = self.checkpoints.cluster.ranks() == 1 && is_small;
        let workers = if side_by_side { rayon::current_num_threads().min(splits.len()) } else { 1 };
        let threads = NonZeroUsize::new(rayon::current_num_threads() / workers).unwrap_or(NonZeroUsize::MIN);

        let of_all = SharedProgress::new(splits.len());
        let outcomes = in_parallel(splits.iter(), workers, |number, split| {
            let progress = &|done| self.log.progress(stage, of_all.update(number, done));
            let fold = FoldJob { trainer: self, number, split, seed: seed.member(number as u32), threads, progress };
            learner.fit(&fold).inspect_err(|_| self.log.stop())
        });
        Ok(splits.into_iter().zip(without_errors(outcomes)?).collect())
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
