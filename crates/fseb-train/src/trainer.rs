use std::fmt;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use crate::error::check;
use crate::{Alone, Cluster, Error, TrainConfig};

/// What an observer is told after each step.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps that are done.
    pub step: usize,
    /// The steps that are planned.
    pub steps: usize,
    /// The loss on this step's batch, without the term of [`l2`](fseb_objectives::Objective::l2).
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
}

impl fmt::Debug for Trainer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer").field("config", &self.config).finish_non_exhaustive()
    }
}

impl TrainConfig {
    /// Checks the settings.
    pub fn init<'a>(&self) -> Result<Trainer<'a>, Error> {
        check("epochs", self.epochs as f64, self.epochs > 0, "at least 1")?;
        check("batch_size", self.batch_size as f64, self.batch_size > 0, "at least 1")?;
        check("learning_rate", self.learning_rate, self.learning_rate > 0.0, "finite and positive")?;
        check("max_steps", 0.0, self.max_steps != Some(0), "at least 1")?;
        self.max_gradient_norm
            .map_or(Ok(()), |norm| check("max_gradient_norm", norm, norm > 0.0, "finite and positive"))?;
        if let Some(rate) = self.bias_learning_rate {
            check("bias_learning_rate", rate, rate > 0.0, "finite and positive")?;
        }
        if let Some(share) = self.averaged_share {
            check("averaged_share", share, (0.0..=1.0).contains(&share), "from 0 to 1")?;
        }
        self.optimizer.check()?;
        self.schedule.check()?;
        Ok(Trainer::new(*self))
    }
}
