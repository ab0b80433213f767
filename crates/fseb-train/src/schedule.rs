use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::check_fraction;

/// How the learning rate changes over a run, as a share of its peak.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Schedule {
    /// The peak throughout.
    Constant,
    /// Half a cosine, from the peak down to `floor`.
    #[non_exhaustive]
    Cosine {
        /// The share of the peak at the end.
        floor: f64,
    },
    /// A straight line from 1/25 up to the peak, and another down to nearly 0.
    #[non_exhaustive]
    OneCycle {
        /// The share of the run that the rise takes.
        warmup: f64,
    },
}

impl Schedule {
    /// [`Cosine`](Self::Cosine).
    pub const fn cosine(floor: f64) -> Self {
        Self::Cosine { floor }
    }

    /// [`OneCycle`](Self::OneCycle).
    pub const fn one_cycle(warmup: f64) -> Self {
        Self::OneCycle { warmup }
    }

    /// The share of the peak at `step`, counted from 0, of `steps`.
    pub fn factor(self, step: usize, steps: usize) -> f64 {
        const START: f64 = 1.0 / 25.0;
        let done = step as f64 / steps as f64;
        match self {
            Self::Constant => 1.0,
            Self::Cosine { floor } => floor + (1.0 - floor) * (1.0 + (std::f64::consts::PI * done).cos()) / 2.0,
            Self::OneCycle { warmup } if done < warmup => START + (1.0 - START) * done / warmup,
            Self::OneCycle { warmup } => (1.0 - done) / (1.0 - warmup),
        }
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        match self {
            Self::Constant => Ok(()),
            Self::Cosine { floor } => check_fraction("the schedule's floor", floor),
            Self::OneCycle { warmup } => check_fraction("the schedule's warmup", warmup),
        }
    }
}
