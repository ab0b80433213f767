//! The calibration of a regression without bins, which only models of format 1 have. It is loaded, and never fitted.

use fseb_metrics::{ConformalIntervals, Gaussians, QuantileFunction};
use ndarray::{Array2, array, s};
use serde::{Deserialize, Serialize};

use super::task::Numbers;
use crate::answer::Answer;
use crate::error::Result;
use crate::policy::Policy;
use crate::prediction::Reason;
use crate::task::{Calibrator, Distributions, Task};
use crate::uncertainty_rule::UncertaintyRule;

/// Each variance `v` becomes `narrowing·(scale·v + floor)`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct GaussianCalibration {
    pub scale: f64,
    pub floor: f64,
    narrowing: f64,
    intervals: ConformalIntervals,
}

impl GaussianCalibration {
    /// How many standard deviations, before the narrowing, an interval reaches on either side.
    pub(crate) fn reach(&self, coverage: f64) -> Result<f64> {
        let standard = gaussians(&array![[0.0, 1.0]], self.narrowing, 0.0)?;
        let [_, upper] = self.intervals.intervals(&standard, coverage)?;
        Ok(upper[[0, 0]])
    }
}

/// Views the distributions as Gaussians, with each variance `v` changed to `scale·v + floor`.
fn gaussians(distributions: &Distributions, scale: f64, floor: f64) -> Result<Gaussians> {
    let variances = &distributions.slice(s![.., 1..2]) * scale + floor;
    Ok(Gaussians::new(distributions.slice(s![.., ..1]), variances.view())?)
}

impl Calibrator for GaussianCalibration {
    type Task = Numbers;

    fn answers(&self, task: &Numbers, distributions: &Distributions, policy: &Policy) -> Result<Vec<Answer>> {
        let standardised = gaussians(distributions, self.narrowing * self.scale, self.narrowing * self.floor)?;
        let predictions = standardised.in_units(&[task.mean], &[task.std])?;
        let [lower, upper] = self.intervals.intervals(&predictions, policy.coverage)?;
        let stds = predictions.variance().sqrt();
        let answer = |(at, &mean)| Answer::Value {
            mean,
            std: stds[at],
            lower: lower[at],
            upper: upper[at],
            coverage: policy.coverage,
            distribution: QuantileFunction::gaussian(mean, stds[at]).into(),
        };
        Ok(predictions.mean().indexed_iter().map(answer).collect())
    }

    fn ambiguities(&self, _: &Numbers, distributions: &Distributions, _: UncertaintyRule) -> Result<Vec<f64>> {
        Ok(gaussians(distributions, self.scale, self.floor)?.variance().sqrt().column(0).to_vec())
    }

    fn reason_of_ambiguity(&self, _: &Numbers, _: &Answer) -> Reason {
        Reason::Imprecise
    }

    fn explained(&self, task: &Numbers, of_members: &[Array2<f32>], _: &Answer) -> Result<Vec<f64>> {
        Ok((&task.mixture(of_members, 1.0)?.column(0) * task.std + task.mean).to_vec())
    }

    fn shortfall(&self, _: &Numbers, policy: &Policy) -> Option<String> {
        self.intervals.shortfall(policy.coverage).map(|shortfall| format!("intervals are unbounded: {shortfall}"))
    }
}
