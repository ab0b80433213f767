//! Calibrating on held-out examples, and predicting those same examples in a way that can be scored honestly.
//!
//! The examples are divided into *scoring parts*, and each part is predicted with a calibration that was fitted to the others.

use super::fitted::Calibration;
use crate::any_task::AnyTask;
use crate::error::{Error, Result};
use crate::outputs::Uncalibrated;
use crate::policy::Policy;
use crate::prediction::Prediction;
use crate::truth::Truth;
use crate::uncertainty_rule::UncertaintyRule;

/// The held-out examples are divided into this many scoring parts.
pub const SCORING_PARTS: usize = 5;

/// What is known of one held-out example.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HeldOutLabel {
    /// Its true answer.
    pub truth: Truth,
    /// Its scoring part, which is below [`SCORING_PARTS`].
    pub part: usize,
    /// Whether it has a gross outlier, and so has no say in a calibration.
    pub is_outlier: bool,
    /// How much it counts.
    pub weight: f64,
}

impl HeldOutLabel {
    /// An example that is no outlier, and has a weight of 1.
    pub fn new(truth: impl Into<Truth>, part: usize) -> Self {
        Self { truth: truth.into(), part, is_outlier: false, weight: 1.0 }
    }
}

/// The calibration of a model, and those that score it.
#[derive(Debug, Clone)]
pub struct CrossFit<'a> {
    task: &'a AnyTask,
    /// The model keeps this one, which was fitted to all held-out examples.
    pub of_model: Calibration,
    /// Each of these was fitted without one scoring part, and predicts that part.
    without_part: Vec<Calibration>,
}

impl<'a> CrossFit<'a> {
    /// Fits to the outputs for all held-out examples.
    pub fn new(
        task: &'a AnyTask,
        outputs: &Uncalibrated,
        labels: &[HeldOutLabel],
        rule: UncertaintyRule,
    ) -> Result<Self> {
        check_labels(task, outputs, labels)?;
        let fit_to = |indices: Vec<usize>| {
            let truths: Vec<_> = indices.iter().map(|&index| labels[index].truth).collect();
            let weights: Vec<_> = indices.iter().map(|&index| labels[index].weight).collect();
            Calibration::fit_weighted(task, &outputs.select(&indices), &truths, &weights, rule)
        };
        let of_model = fit_to(indices_where(labels, |label| !label.is_outlier))?;

        let mut without_part = Vec::new();
        for part in 0..SCORING_PARTS {
            let mut others = indices_where(labels, |label| label.part != part && !label.is_outlier);
            if others.is_empty() {
                others = indices_where(labels, |label| label.part != part);
            }
            without_part.push(fit_to(others)?);
        }
        Ok(Self { task, of_model, without_part })
    }

    /// Predicts held-out examples, or inputs that were made from them, each with the calibration that left out its part.
    pub fn predict(&self, outputs: &Uncalibrated, labels: &[HeldOutLabel], policy: &Policy) -> Result<Vec<Prediction>> {
        check_labels(self.task, outputs, labels)?;
        let mut indexed = Vec::new();
        for (part, calibration) in self.without_part.iter().enumerate() {
            let indices = indices_where(labels, |label| label.part == part);
            let predictions = calibration.predict(self.task, &outputs.select(&indices), policy)?;
            indexed.extend(indices.into_iter().zip(predictions));
        }
        indexed.sort_by_key(|(index, _)| *index);
        Ok(indexed.into_iter().map(|(_, prediction)| prediction).collect())
    }
}

fn check_labels(task: &AnyTask, outputs: &Uncalibrated, labels: &[HeldOutLabel]) -> Result<()> {
    let examples = outputs.checked_rows(task.outputs())?;
    if labels.len() != examples {
        return Err(Error::Lengths { examples, found: labels.len() });
    }
    if labels.iter().any(|label| label.part >= SCORING_PARTS) {
        return Err(Error::Setting { name: "part", why: "must be below the number of scoring parts" });
    }
    if labels.iter().any(|label| !(label.weight > 0.0 && label.weight.is_finite())) {
        return Err(Error::Setting { name: "weight", why: "must be positive" });
    }
    Ok(())
}

fn indices_where(labels: &[HeldOutLabel], is_wanted: impl Fn(&HeldOutLabel) -> bool) -> Vec<usize> {
    (0..labels.len()).filter(|&index| is_wanted(&labels[index])).collect()
}
