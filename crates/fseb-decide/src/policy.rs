//! What is asked of predictions.

use fseb_metrics::Promise;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// What is asked of predictions. It can differ from call to call, without training again.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Policy {
    /// How often a set or an interval should hold the truth. The default is 0.9.
    pub coverage: f64,
    /// The share of ordinary inputs to abstain on. The default is 0.05. With 0, every input is answered.
    ///
    /// It has no effect on a model whose [`Decision`](crate::Decision) has a bound on errors or a cost of abstaining.
    pub abstain_rate: f64,
    /// For whom sets keep their coverage. The default is each class.
    pub promise: Promise,
    /// Whether each prediction gets an [`Explanation`](crate::Explanation), which takes many times as long.
    pub explain: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { coverage: 0.9, abstain_rate: 0.05, promise: Promise::PerClass, explain: false }
    }
}

impl Policy {
    /// Sets [`coverage`](Self::coverage).
    pub fn with_coverage(self, coverage: f64) -> Self {
        Self { coverage, ..self }
    }

    /// Sets [`abstain_rate`](Self::abstain_rate).
    pub fn with_abstain_rate(self, abstain_rate: f64) -> Self {
        Self { abstain_rate, ..self }
    }

    /// Sets [`promise`](Self::promise).
    pub fn with_promise(self, promise: Promise) -> Self {
        Self { promise, ..self }
    }

    /// Sets [`explain`](Self::explain).
    pub fn with_explanations(self, explain: bool) -> Self {
        Self { explain, ..self }
    }

    /// Checks the ranges, as every prediction also does.
    pub fn check(&self) -> Result<()> {
        let Self { coverage, abstain_rate, .. } = *self;
        if !(coverage > 0.0 && coverage < 1.0) {
            return Err(Error::Coverage(coverage));
        }
        if !(0.0..1.0).contains(&abstain_rate) {
            return Err(Error::AbstainRate(abstain_rate));
        }
        Ok(())
    }
}

/// The part of a policy that a model keeps as its default. It is part of the model format.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SavedPolicy {
    coverage: f64,
    abstain_rate: f64,
    sets_per_class: bool,
}

impl From<Policy> for SavedPolicy {
    fn from(Policy { coverage, abstain_rate, promise, .. }: Policy) -> Self {
        Self { coverage, abstain_rate, sets_per_class: promise == Promise::PerClass }
    }
}

impl From<SavedPolicy> for Policy {
    fn from(SavedPolicy { coverage, abstain_rate, sets_per_class }: SavedPolicy) -> Self {
        let promise = if sets_per_class { Promise::PerClass } else { Promise::Overall };
        Self { coverage, abstain_rate, promise, explain: false }
    }
}
