use serde::{Deserialize, Serialize};

use crate::error::check;
use crate::{Error, Optimizer, Schedule, Trainer};

/// The settings of a [`Trainer`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct TrainConfig {
    /// The passes over the data.
    pub epochs: usize,
    /// The examples of a step; all of them, if there are fewer. Those left over sit out that epoch.
    pub batch_size: usize,
    /// The optimiser.
    pub optimizer: Optimizer,
    /// The peak learning rate.
    pub learning_rate: f64,
    /// The schedule of the learning rate.
    pub schedule: Schedule,
    /// The most steps, where the epochs would take more. The schedule spans the steps that are taken.
    pub max_steps: Option<usize>,
    /// The norm to which a longer gradient is scaled down, before the term of the objective's `l2` is added.
    pub max_gradient_norm: Option<f64>,
}

impl TrainConfig {
    /// With batches of 128, and a cosine schedule down to 0.
    pub fn new(epochs: usize, optimizer: Optimizer, learning_rate: f64) -> Self {
        let schedule = Schedule::Cosine { floor: 0.0 };
        Self { epochs, batch_size: 128, optimizer, learning_rate, schedule, max_steps: None, max_gradient_norm: None }
    }

    /// Sets [`batch_size`](Self::batch_size).
    pub fn with_batch_size(self, batch_size: usize) -> Self {
        Self { batch_size, ..self }
    }

    /// Sets [`schedule`](Self::schedule).
    pub fn with_schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// Sets [`max_steps`](Self::max_steps).
    pub fn with_max_steps(self, steps: usize) -> Self {
        Self { max_steps: Some(steps), ..self }
    }

    /// Sets [`max_gradient_norm`](Self::max_gradient_norm).
    pub fn with_max_gradient_norm(self, norm: f64) -> Self {
        Self { max_gradient_norm: Some(norm), ..self }
    }

    /// Checks the settings.
    pub fn init<'a>(&self) -> Result<Trainer<'a>, Error> {
        check("epochs", self.epochs as f64, self.epochs > 0, "at least 1")?;
        check("batch_size", self.batch_size as f64, self.batch_size > 0, "at least 1")?;
        check("learning_rate", self.learning_rate, self.learning_rate > 0.0, "finite and positive")?;
        check("max_steps", 0.0, self.max_steps != Some(0), "at least 1")?;
        self.max_gradient_norm
            .map_or(Ok(()), |norm| check("max_gradient_norm", norm, norm > 0.0, "finite and positive"))?;
        self.optimizer.check()?;
        self.schedule.check()?;
        Ok(Trainer::new(*self))
    }
}
