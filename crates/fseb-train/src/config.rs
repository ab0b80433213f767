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
}

impl TrainConfig {
    /// With batches of 128, and a cosine schedule down to 0.
    pub fn new(epochs: usize, optimizer: Optimizer, learning_rate: f64) -> Self {
        Self { epochs, batch_size: 128, optimizer, learning_rate, schedule: Schedule::Cosine { floor: 0.0 } }
    }

    /// Sets [`batch_size`](Self::batch_size).
    pub fn with_batch_size(self, batch_size: usize) -> Self {
        Self { batch_size, ..self }
    }

    /// Sets [`schedule`](Self::schedule).
    pub fn with_schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// Checks the settings.
    pub fn init<'a>(&self) -> Result<Trainer<'a>, Error> {
        check("epochs", self.epochs as f64, self.epochs > 0, "at least 1")?;
        check("batch_size", self.batch_size as f64, self.batch_size > 0, "at least 1")?;
        check("learning_rate", self.learning_rate, self.learning_rate > 0.0, "finite and positive")?;
        self.optimizer.check()?;
        self.schedule.check()?;
        Ok(Trainer::new(*self))
    }
}
