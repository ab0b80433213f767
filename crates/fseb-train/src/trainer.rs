use std::fmt;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use burn::module::Module;
use fseb_data::{Seed, Source};
use fseb_objectives::{Input, Objective};

use crate::{Alone, Cluster, Error, Run, TrainConfig};

/// What an observer is told after each step.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps that are done.
    pub step: usize,
    /// The steps that are planned.
    pub steps: usize,
    /// The loss on this step's batch, without the term of [`Objective::l2`].
    pub loss: f64,
    /// This step's learning rate.
    pub learning_rate: f64,
}

pub(crate) type Observer<'a> = Box<dyn FnMut(Progress) -> ControlFlow<()> + Send + 'a>;

/// Runs the training loop. [`TrainConfig::init`] makes one.
#[must_use]
pub struct Trainer<'a> {
    pub(crate) config: TrainConfig,
    pub(crate) observer: Observer<'a>,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) cluster: &'a dyn Cluster,
    pub(crate) lag: Option<bool>,
}

impl<'a> Trainer<'a> {
    pub(crate) fn new(config: TrainConfig) -> Self {
        Self { config, observer: Box::new(|_| ControlFlow::Continue(())), threads: None, cluster: &Alone, lag: None }
    }

    /// Calls `observer` after each step. If it breaks, training ends there and returns the model as it is; or one
    /// step later, in a cluster or [with a lag](Self::with_lag).
    pub fn with_observer(self, observer: impl FnMut(Progress) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Uses so many threads. The default is the size of rayon's current pool, which `RAYON_NUM_THREADS` sets.
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Trains together with the other processes of `cluster`, which must all start from the same model, data, settings
    /// and seed.
    ///
    /// Each takes its shard of every batch, and draws context points, noise and augmentation of its own. Their weights
    /// stay identical. Batch norms see only a shard, and their running statistics are averaged whenever the run pauses.
    pub fn with_cluster(self, cluster: &'a dyn Cluster) -> Self {
        Self { cluster, ..self }
    }

    /// Whether a step's loss is read, and the observer told, only once the next step is under way. The loss then
    /// travels with what that step reads anyway, and a GPU is not left idle. The default is to lag on all but the CPU.
    pub fn with_lag(self, lag: bool) -> Self {
        Self { lag: Some(lag), ..self }
    }

    /// Trains `model`, which must be on an autodiff device.
    ///
    /// On the `cpu` backend, one seed gives one result whatever the number of threads.
    pub fn fit<M, O, S>(self, model: M, objective: &O, data: &S, seed: Seed) -> Result<M, Error>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized,
    {
        Ok(self.start(model, objective, data, seed)?.advance(usize::MAX)?.into_model())
    }

    /// As [`fit`](Self::fit), but takes no step yet, so that the run can be paused, scored, saved and resumed.
    pub fn start<M, O, S>(self, model: M, objective: &'a O, data: &'a S, seed: Seed) -> Result<Run<'a, M, O, S>, Error>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized,
    {
        Run::new(self, model, objective, data, seed)
    }
}

impl fmt::Debug for Trainer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer").field("config", &self.config).finish_non_exhaustive()
    }
}
