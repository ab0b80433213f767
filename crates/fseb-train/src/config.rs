use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::{Optimizer, Schedule};

/// The settings of a [`Trainer`](crate::Trainer).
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
    /// The peak learning rate of the parameters that are called `bias` or `beta`, if they have one of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bias_learning_rate: Option<f64>,
    /// The run ends with the mean of the weights and running statistics over this last share of its steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub averaged_share: Option<f64>,
}

impl TrainConfig {
    /// With batches of 128, and a cosine schedule down to 0.
    pub fn new(epochs: usize, optimizer: Optimizer, learning_rate: f64) -> Self {
        Self {
            epochs,
            batch_size: 128,
            optimizer,
            learning_rate,
            schedule: Schedule::Cosine { floor: 0.0 },
            max_steps: None,
            max_gradient_norm: None,
            bias_learning_rate: None,
            averaged_share: None,
        }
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

    /// Sets [`bias_learning_rate`](Self::bias_learning_rate).
    pub fn with_bias_learning_rate(self, rate: f64) -> Self {
        Self { bias_learning_rate: Some(rate), ..self }
    }

    /// Sets [`averaged_share`](Self::averaged_share).
    pub fn with_averaged_share(self, share: f64) -> Self {
        Self { averaged_share: Some(share), ..self }
    }

    /// The steps of one epoch, for a training set of so many `examples`.
    pub fn steps_per_epoch(&self, examples: usize) -> NonZeroUsize {
        examples.checked_div(self.batch_size).and_then(NonZeroUsize::new).unwrap_or(NonZeroUsize::MIN)
    }

    /// The steps of the whole run.
    pub fn steps(&self, examples: usize) -> usize {
        self.epochs.saturating_mul(self.steps_per_epoch(examples).get()).min(self.max_steps.unwrap_or(usize::MAX))
    }
}
