//! From the outputs of the networks to calibrated answers, one uncertainty and a reason to abstain.

#[cfg(feature = "train")]
mod fit;

use std::f64::consts::LN_10;

use fseb_metrics::{ConformalIntervals, ConformalSets, HeldOutScores, Promise};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::prediction::{Answer, Policy, Prediction, Reason};
use crate::task::{Distributions, Task, class_predictions, gaussians};
use crate::words::listed;

/// An input that fails a check has at least this uncertainty. That of any other input stays below it.
const FAILED_CHECK_UNCERTAINTY: f64 = 10.0;
/// An input must be three times as rare in its novelty as in its ambiguity to count the same. Ambiguity tells more of
/// mistakes on ordinary inputs, and truly novel ones are rarer by far.
const NOVELTY_DISCOUNT: f64 = 0.5;

/// What a model has found out about some inputs, before calibration.
#[derive(Debug, Clone)]
pub(crate) struct Uncalibrated {
    pub distributions: Distributions,
    /// The log-odds that each input is out of distribution, if the model has a detector.
    pub novelty: Option<Vec<f64>>,
    /// The check that each input fails by most, if it fails any.
    pub failed_checks: Vec<Option<FailedCheck>>,
}

/// A value that is unlike any in training, such as a number far out of range.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FailedCheck {
    pub reason: Reason,
    /// How badly the check failed, from 0 upward.
    pub excess: f64,
}

/// The contents of `calibration.json`. All scores are those of the held-out examples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    answers: AnswerCalibration,
    /// The ambiguity of a prediction is its entropy, or its standard deviation.
    ambiguity: HeldOutScores,
    novelty: Option<HeldOutScores>,
    uncertainty: HeldOutScores,
}

/// What turns a distribution into a calibrated answer, with its conformal set or interval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum AnswerCalibration {
    Classes {
        temperature: f64,
        sets: ConformalSets,
    },
    /// A variance `v` becomes `narrowing·(scale·v + floor)`.
    Values {
        scale: f64,
        floor: f64,
        narrowing: f64,
        intervals: ConformalIntervals,
    },
}

impl AnswerCalibration {
    fn ambiguity(&self, distributions: &Distributions) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Classes { temperature, .. } => {
                class_predictions(distributions.view())?.with_temperature(*temperature)?.entropy()
            }
            Self::Values { scale, floor, .. } => {
                gaussians(distributions.view(), *scale, *floor)?.variance().sqrt().column(0).to_vec()
            }
        })
    }

    fn answers(&self, task: &Task, distributions: &Distributions, policy: &Policy) -> Result<Vec<Answer>> {
        match (self, task) {
            (Self::Classes { temperature, sets }, Task::Classify { .. }) => {
                let predictions = class_predictions(distributions.view())?.with_temperature(*temperature)?;
                let sets = sets.sets(&predictions, policy.coverage, policy.promise)?;
                let probabilities = predictions.probabilities();
                let rows = predictions.classes().into_iter().zip(probabilities.outer_iter()).zip(sets);
                Ok(rows.map(|((class, row), set)| Answer::Class { class, probabilities: row.to_vec(), set }).collect())
            }
            (Self::Values { scale, floor, narrowing, intervals }, &Task::Regress { mean, std }) => {
                let standardised = gaussians(distributions.view(), narrowing * scale, narrowing * floor)?;
                let predictions = standardised.in_units(&[mean], &[std])?;
                let [lower, upper] = intervals.intervals(&predictions, policy.coverage)?;
                let stds = predictions.variance().sqrt();
                let answer = |(at, &mean)| Answer::Value { mean, std: stds[at], lower: lower[at], upper: upper[at] };
                Ok(predictions.mean().indexed_iter().map(answer).collect())
            }
            _ => Err(Error::Unfit("the model's calibration is for another task".into())),
        }
    }
}

/// How rare the ambiguity and the novelty of one input are, each as about `−log₁₀` of a share of held-out inputs.
struct Rarity {
    ambiguity: f64,
    novelty: f64,
}

impl Rarity {
    fn uncertainty(&self) -> f64 {
        self.ambiguity.max(self.novelty).min(FAILED_CHECK_UNCERTAINTY - 1.0)
    }
}

/// Ranks the ambiguity and the novelty of each input among those of the held-out examples.
fn rarities(
    ambiguity: &[f64],
    novelty: Option<&[f64]>,
    held_out_ambiguity: &HeldOutScores,
    held_out_novelty: Option<&HeldOutScores>,
) -> Vec<Rarity> {
    let novelty_rarity = |row: usize| {
        let log_odds = novelty?[row];
        // A few held-out inputs cannot show that anything is very rare, so odds in favour of "unfamiliar" count too.
        Some(held_out_novelty?.rarity(log_odds) - NOVELTY_DISCOUNT + log_odds.max(0.0) / LN_10)
    };
    let rarity = |row: usize| Rarity {
        ambiguity: held_out_ambiguity.rarity(ambiguity[row]),
        novelty: novelty_rarity(row).unwrap_or(0.0),
    };
    (0..ambiguity.len()).map(rarity).collect()
}

impl Calibration {
    pub(crate) fn predict(&self, task: &Task, outputs: Uncalibrated, policy: &Policy) -> Result<Vec<Prediction>> {
        policy.check()?;
        if outputs.failed_checks.is_empty() {
            return Ok(Vec::new());
        }
        let threshold = self.abstention_threshold(policy)?;
        let answers = self.answers.answers(task, &outputs.distributions, policy)?;
        let ambiguity = self.answers.ambiguity(&outputs.distributions)?;
        let rarities = rarities(&ambiguity, outputs.novelty.as_deref(), &self.ambiguity, self.novelty.as_ref());

        let mut predictions = Vec::with_capacity(answers.len());
        for ((answer, rarity), failed_check) in answers.into_iter().zip(rarities).zip(outputs.failed_checks) {
            let uncertainty = match &failed_check {
                Some(check) => FAILED_CHECK_UNCERTAINTY + (1.0 + check.excess.min(1e30)).log10(),
                None => rarity.uncertainty(),
            };
            let abstain = (uncertainty > threshold).then(|| match failed_check {
                Some(check) => check.reason,
                None if rarity.novelty > rarity.ambiguity => Reason::Unfamiliar,
                None => ambiguity_reason(task, &answer),
            });
            predictions.push(Prediction { answer, uncertainty, abstain });
        }
        Ok(predictions)
    }

    /// The model abstains on inputs whose uncertainty is above this.
    fn abstention_threshold(&self, policy: &Policy) -> Result<f64> {
        let level = 1.0 - policy.abstain_rate;
        if level == 1.0 {
            return Ok(f64::INFINITY);
        }
        // With few held-out examples the quantile is infinite, but inputs beyond all of them should still abstain.
        let quantile = self.uncertainty.threshold(level)?.min(self.uncertainty.highest());
        Ok(quantile.min(FAILED_CHECK_UNCERTAINTY - 1.5))
    }

    /// The temperature of a classifier's averaged log-probabilities.
    pub(crate) fn temperature(&self) -> Option<f64> {
        match self.answers {
            AnswerCalibration::Classes { temperature, .. } => Some(temperature),
            AnswerCalibration::Values { .. } => None,
        }
    }

    /// Says what this calibration has too few held-out examples to promise.
    pub(crate) fn shortfalls(&self, task: &Task, policy: &Policy) -> Vec<String> {
        let coverage = match (&self.answers, task) {
            (AnswerCalibration::Classes { sets, .. }, Task::Classify { classes }) => {
                shortfall_of_sets(sets, classes, policy)
            }
            (AnswerCalibration::Values { intervals, .. }, _) => {
                intervals.shortfall(policy.coverage).map(|shortfall| format!("intervals are unbounded: {shortfall}"))
            }
            _ => None,
        };
        let abstention = self
            .uncertainty
            .shortfall(1.0 - policy.abstain_rate)
            .filter(|_| policy.abstain_rate > 0.0)
            .map(|shortfall| format!("the model may abstain more often than asked: {shortfall}"));
        coverage.into_iter().chain(abstention).collect()
    }
}

/// The reason to abstain on a familiar input whose answer is too uncertain.
fn ambiguity_reason(task: &Task, answer: &Answer) -> Reason {
    let (Answer::Class { probabilities, .. }, Task::Classify { classes }) = (answer, task) else {
        return Reason::Imprecise;
    };
    let mut likeliest: Vec<_> = (0..classes.len()).collect();
    likeliest.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
    Reason::Ambiguous([classes[likeliest[0]].clone(), classes[likeliest[1]].clone()])
}

fn shortfall_of_sets(sets: &ConformalSets, classes: &[String], policy: &Policy) -> Option<String> {
    let level = policy.coverage;
    if let Some(shortfall) = sets.shortfall(level) {
        return Some(format!("every set holds all classes: {shortfall}"));
    }
    if policy.promise != Promise::PerClass {
        return None;
    }
    let shortfalls = sets.class_shortfalls(level);
    let needed = shortfalls.first()?.1.needed;
    let rare: Vec<_> = shortfalls.iter().filter_map(|(class, _)| classes.get(*class)).collect();
    Some(format!("sets may miss {}: a coverage of {level} needs {needed} held-out examples of a class", listed(&rare)))
}
