//! From the outputs of the networks to calibrated answers, one uncertainty and a reason to abstain.

mod abstention;
#[cfg(feature = "train")]
mod averaging;
mod checks;
#[cfg(feature = "train")]
mod fit;
#[cfg(feature = "train")]
mod fit_values;
mod values;

use fseb_metrics::{ConformalIntervals, ConformalSets, Promise, QuantileFunction};
use serde::{Deserialize, Serialize};

use self::abstention::{Abstention, Doubt};
pub(crate) use self::abstention::{FAILED_CHECK_UNCERTAINTY, UncertaintyRule};
#[cfg(feature = "train")]
pub(crate) use self::averaging::BySubset;
pub(crate) use self::checks::{FailedCheck, FailedChecks};
use self::values::{Heads, ValueCalibration};
use crate::error::{Error, Result};
use crate::prediction::{Answer, Policy, Prediction, Reason};
use crate::task::{Distributions, Task, class_predictions, gaussians};
use crate::words::listed;

/// What a model has found out about some inputs, before calibration.
#[derive(Debug, Clone)]
pub(crate) struct Uncalibrated {
    pub distributions: Distributions,
    /// The log-odds that each input is out of distribution, if the model has a detector.
    pub novelty: Option<Vec<f64>>,
    /// How far each input is from its nearest training example, if the model keeps their features.
    pub distances: Option<Vec<f64>>,
    pub failed_checks: Vec<FailedChecks>,
}

/// The contents of `calibration.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    answers: AnswerCalibration,
    #[serde(flatten)]
    abstention: Abstention,
}

/// What turns a distribution into a calibrated answer, with its conformal set or interval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum AnswerCalibration {
    Classes {
        temperature: f64,
        sets: ConformalSets,
    },
    Distributions(Box<ValueCalibration>),
    /// A regression without bins is Gaussian. Its variance `v` becomes `narrowing·(scale·v + floor)`.
    Values {
        scale: f64,
        floor: f64,
        narrowing: f64,
        intervals: ConformalIntervals,
    },
}

impl AnswerCalibration {
    fn ambiguity(&self, task: &Task, distributions: &Distributions, rule: UncertaintyRule) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Classes { temperature, .. } => {
                rule.ambiguity(&class_predictions(distributions.view())?.with_temperature(*temperature)?)
            }
            Self::Distributions(values) => {
                let heads = Heads::of_rows(task, distributions).ok_or_else(for_another_task)?;
                heads.iter().map(|heads| values.blend.variance(heads).sqrt()).collect()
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
            (Self::Distributions(values), _) => {
                values.answers(&Heads::of_rows(task, distributions).ok_or_else(for_another_task)?, policy.coverage)
            }
            (Self::Values { scale, floor, narrowing, intervals }, &Task::Regress { mean, std, .. }) => {
                let standardised = gaussians(distributions.view(), narrowing * scale, narrowing * floor)?;
                let predictions = standardised.in_units(&[mean], &[std])?;
                let [lower, upper] = intervals.intervals(&predictions, policy.coverage)?;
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
            _ => Err(for_another_task()),
        }
    }
}

fn for_another_task() -> Error {
    Error::Unfit("the model's calibration is for another task".into())
}

impl Calibration {
    pub(crate) fn predict(&self, task: &Task, outputs: Uncalibrated, policy: &Policy) -> Result<Vec<Prediction>> {
        policy.check()?;
        if outputs.failed_checks.is_empty() {
            return Ok(Vec::new());
        }
        let threshold = self.abstention.threshold(policy.abstain_rate)?;
        let answers = self.answers.answers(task, &outputs.distributions, policy)?;
        let ambiguities = self.answers.ambiguity(task, &outputs.distributions, self.abstention.rule)?;
        let doubts = self.abstention.doubts(&outputs, &ambiguities);
        let predict = |(answer, Doubt { uncertainty, cause }): (Answer, Doubt)| {
            let abstain = (uncertainty > threshold).then(|| cause.unwrap_or_else(|| ambiguity_reason(task, &answer)));
            Prediction::new(answer, uncertainty, abstain)
        };
        Ok(answers.into_iter().zip(doubts).map(predict).collect())
    }

    /// The value that a regression predicts for each of these distributions.
    pub(crate) fn expected_values(&self, task: &Task, distributions: &Distributions) -> Result<Vec<f64>> {
        match (&self.answers, task) {
            (AnswerCalibration::Distributions(values), _) => {
                values.blend.means(task, distributions).ok_or_else(for_another_task)
            }
            (_, Task::Regress { mean, std, .. }) => Ok((&distributions.column(0) * *std + *mean).to_vec()),
            (_, Task::Classify { .. }) => Err(for_another_task()),
        }
    }

    /// About how wide the distributions of new inputs are, beside those of the held-out examples.
    pub(crate) fn width_factor(&self) -> f64 {
        match &self.answers {
            AnswerCalibration::Distributions(values) => values.narrowing.sqrt(),
            _ => 1.0,
        }
    }

    /// Whether the distance to the nearest training example counts toward the uncertainty.
    pub(crate) fn uses_distances(&self) -> bool {
        self.abstention.distance.is_some()
    }

    /// The uncertainties of the held-out examples, in rising order.
    pub(crate) fn held_out_uncertainties(&self) -> &[f64] {
        self.abstention.uncertainty.scores()
    }

    /// The share of the held-out examples that are declined when this rate is asked for.
    pub(crate) fn held_out_abstain_rate(&self, rate: f64) -> Result<f64> {
        let threshold = self.abstention.threshold(rate)?;
        let scores = self.held_out_uncertainties();
        Ok(scores.iter().filter(|&&score| score > threshold).count() as f64 / scores.len() as f64)
    }

    /// The temperature of a classifier's averaged log-probabilities.
    pub(crate) fn temperature(&self) -> Option<f64> {
        match self.answers {
            AnswerCalibration::Classes { temperature, .. } => Some(temperature),
            _ => None,
        }
    }

    /// Says what this calibration has too few held-out examples to promise.
    pub(crate) fn shortfalls(&self, task: &Task, policy: &Policy) -> Vec<String> {
        let unbounded = |shortfall| format!("intervals are unbounded: {shortfall}");
        let coverage = match (&self.answers, task) {
            (AnswerCalibration::Classes { sets, .. }, Task::Classify { classes }) => {
                shortfall_of_sets(sets, classes, policy)
            }
            (AnswerCalibration::Distributions(values), _) => values.shortfall(policy.coverage).map(unbounded),
            (AnswerCalibration::Values { intervals, .. }, _) => intervals.shortfall(policy.coverage).map(unbounded),
            _ => None,
        };
        let abstention = self.abstention.shortfall(policy.abstain_rate);
        let abstention =
            abstention.map(|shortfall| format!("the model may abstain more often than asked: {shortfall}"));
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
