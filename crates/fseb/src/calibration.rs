//! From what the networks say to calibrated answers, one uncertainty and a reason to abstain.

use std::f64::consts::LN_10;

use fseb_metrics::{ConformalIntervals, ConformalSets, HeldOutScores, Promise};
use serde::{Deserialize, Serialize};

use crate::error::listed;
use crate::task::{Pooled, Task, gaussians, probabilities};
use crate::{Answer, Error, Policy, Prediction, Reason, Result};

/// The least uncertainty of an input that fails a check. Scores from the networks stay below it.
pub(crate) const FLAGGED: f64 = 10.0;
/// An input must be three times as rare in its novelty as in its ambiguity to count the same. Ambiguity tells more of
/// mistakes on ordinary inputs, and truly novel ones are rarer by far.
const NOVELTY_DISCOUNT: f64 = 0.5;

/// What is known of some inputs before calibration.
#[derive(Debug, Clone)]
pub(crate) struct Raw {
    pub pooled: Pooled,
    /// If the model has detectors.
    pub novelty: Option<Vec<f64>>,
    pub flags: Vec<Option<Flag>>,
}

/// A failed check, and by how much, from 0.
pub(crate) type Flag = (Reason, f64);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    answers: Answers,
    /// The entropy, or the standard deviation.
    ambiguity: HeldOutScores,
    novelty: Option<HeldOutScores>,
    uncertainty: HeldOutScores,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Answers {
    Classes {
        temperature: f64,
        sets: ConformalSets,
    },
    /// The variance is `narrowing·(scale·v + floor)`.
    Values {
        scale: f64,
        floor: f64,
        narrowing: f64,
        intervals: ConformalIntervals,
    },
}

impl Answers {
    fn ambiguity(&self, pooled: &Pooled) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Classes { temperature, .. } => {
                probabilities(pooled.view())?.with_temperature(*temperature)?.entropy()
            }
            Self::Values { scale, floor, .. } => {
                gaussians(pooled.view(), *scale, *floor)?.variance().sqrt().column(0).to_vec()
            }
        })
    }

    fn answers(&self, task: &Task, pooled: &Pooled, policy: &Policy) -> Result<Vec<Answer>> {
        match (self, task) {
            (Self::Classes { temperature, sets }, Task::Classify { .. }) => {
                let predictions = probabilities(pooled.view())?.with_temperature(*temperature)?;
                let (sets, rows) =
                    (sets.sets(&predictions, policy.coverage, policy.promise)?, predictions.probabilities());
                let rows = predictions.classes().into_iter().zip(rows.outer_iter()).zip(sets);
                Ok(rows.map(|((class, row), set)| Answer::Class { class, probabilities: row.to_vec(), set }).collect())
            }
            (Self::Values { scale, floor, narrowing, intervals }, &Task::Regress { mean, std }) => {
                let predictions =
                    gaussians(pooled.view(), narrowing * scale, narrowing * floor)?.in_units(&[mean], &[std])?;
                let ([lower, upper], std) =
                    (intervals.intervals(&predictions, policy.coverage)?, predictions.variance().sqrt());
                let answer = |(at, &mean)| Answer::Value { mean, std: std[at], lower: lower[at], upper: upper[at] };
                Ok(predictions.mean().indexed_iter().map(answer).collect())
            }
            _ => Err(Error::Unfit("the model's calibration is for another task".into())),
        }
    }
}

/// The uncertainty of one row, and whether novelty sets it.
fn rate(ambiguity: (&HeldOutScores, f64), novelty: Option<(&HeldOutScores, f64)>) -> (f64, bool) {
    let ambiguous = ambiguity.0.rarity(ambiguity.1);
    // A few held-out inputs cannot show that anything is very rare, so odds in favour of "unfamiliar" count too.
    let novel = novelty.map_or(0.0, |(known, score)| known.rarity(score) - NOVELTY_DISCOUNT + score.max(0.0) / LN_10);
    (ambiguous.max(novel).min(FLAGGED - 1.0), novel > ambiguous)
}

impl Calibration {
    pub(crate) fn predict(&self, task: &Task, raw: Raw, policy: &Policy) -> Result<Vec<Prediction>> {
        policy.check()?;
        if raw.flags.is_empty() {
            return Ok(Vec::new());
        }
        let threshold = match 1.0 - policy.abstain_rate {
            1.0 => f64::INFINITY,
            level => self.uncertainty.threshold(level)?.min(self.uncertainty.highest()).min(FLAGGED - 1.5),
        };
        let (answers, ambiguity) =
            (self.answers.answers(task, &raw.pooled, policy)?, self.answers.ambiguity(&raw.pooled)?);
        let predictions = answers.into_iter().zip(raw.flags).enumerate().map(|(row, (answer, flag))| {
            let novelty = self.novelty.as_ref().zip(raw.novelty.as_ref().map(|scores| scores[row]));
            let (rated, novel) = rate((&self.ambiguity, ambiguity[row]), novelty);
            let uncertainty = flag.as_ref().map_or(rated, |(_, excess)| FLAGGED + (1.0 + excess.min(1e30)).log10());
            let abstain = (uncertainty > threshold).then(|| match (flag, &answer, task) {
                (Some((reason, _)), ..) => reason,
                _ if novel => Reason::Unfamiliar,
                (_, Answer::Class { probabilities, .. }, Task::Classify { classes }) => {
                    let mut order = Vec::from_iter(0..classes.len());
                    order.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
                    Reason::Ambiguous([0, 1].map(|place| classes[order[place]].clone()))
                }
                _ => Reason::Imprecise,
            });
            Prediction { answer, uncertainty, abstain }
        });
        Ok(predictions.collect())
    }

    /// What this calibration has too few held-out examples to promise.
    pub(crate) fn shortfalls(&self, task: &Task, policy: &Policy) -> Vec<String> {
        let mut warnings = Vec::new();
        match (&self.answers, task) {
            (Answers::Classes { sets, .. }, Task::Classify { classes }) => {
                let short = sets.class_shortfalls(policy.coverage);
                if let Some(shortfall) = sets.shortfall(policy.coverage) {
                    warnings.push(format!("every set holds all classes: {shortfall}"));
                } else if let Some((_, shortfall)) = short.first().filter(|_| policy.promise == Promise::PerClass) {
                    let names = listed(&short.iter().filter_map(|(class, _)| classes.get(*class)).collect::<Vec<_>>());
                    let (level, needed) = (policy.coverage, shortfall.needed);
                    warnings.push(format!(
                        "sets may miss {names}: a coverage of {level} needs {needed} held-out examples of a class"
                    ));
                }
            }
            (Answers::Values { intervals, .. }, _) => {
                warnings.extend(
                    intervals.shortfall(policy.coverage).map(|short| format!("intervals are unbounded: {short}")),
                );
            }
            _ => {}
        }
        let abstention = self.uncertainty.shortfall(1.0 - policy.abstain_rate).filter(|_| policy.abstain_rate > 0.0);
        warnings.extend(abstention.map(|short| format!("the model may abstain more often than asked: {short}")));
        warnings
    }

    /// For a model whose squared errors are less, by `spared`, than those of the held-out predictions `pooled`.
    #[cfg(feature = "train")]
    pub(crate) fn narrow(&mut self, pooled: &Pooled, spared: &[f64]) {
        if let Answers::Values { scale, floor, narrowing, .. } = &mut self.answers {
            let shares = pooled.outer_iter().zip(spared).map(|(row, spared)| spared / (*scale * row[1] + *floor));
            *narrowing = (1.0 - shares.sum::<f64>() / spared.len() as f64).max(0.5);
        }
    }

    /// From held-out rows and their targets: class indices, or standardised values.
    #[cfg(feature = "train")]
    pub(crate) fn fit(task: &Task, raw: &Raw, targets: &[f32]) -> Result<Self> {
        let pooled = raw.pooled.view();
        let answers = match task {
            Task::Classify { .. } => {
                let (raw, labels) =
                    (probabilities(pooled)?, Vec::from_iter(targets.iter().map(|&class| class as usize)));
                let temperature = raw.against(&labels)?.temperature();
                Answers::Classes {
                    temperature,
                    sets: ConformalSets::fit(&raw.with_temperature(temperature)?.against(&labels)?)?,
                }
            }
            Task::Regress { .. } => {
                let (targets, usual) =
                    (ndarray::aview1(targets).insert_axis(ndarray::Axis(1)), pooled.column(1).mean());
                // A learned variance is too sure of some rows, so a share of it is replaced by its mean.
                let mut best = (f64::INFINITY, 1.0, 0.0);
                for share in [0.0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.75, 0.95] {
                    let (scale, floor) = (1.0 - share, share * usual.unwrap_or_default());
                    let factor = gaussians(pooled, scale, floor)?.against(targets)?.variance_scale()[0];
                    let nll = gaussians(pooled, factor * scale, factor * floor)?.against(targets)?.summary().nll;
                    best = if nll < best.0 { (nll, factor * scale, factor * floor) } else { best };
                }
                let (_, scale, floor) = best;
                Answers::Values {
                    scale,
                    floor,
                    narrowing: 1.0,
                    intervals: ConformalIntervals::fit(&gaussians(pooled, scale, floor)?.against(targets)?)?,
                }
            }
        };
        let of_rows = answers.ambiguity(&raw.pooled)?;
        let (ambiguity, novelty) =
            (HeldOutScores::new(of_rows.clone())?, raw.novelty.clone().map(HeldOutScores::new).transpose()?);
        let rated = (0..of_rows.len()).map(|row| {
            rate((&ambiguity, of_rows[row]), novelty.as_ref().zip(raw.novelty.as_ref().map(|scores| scores[row]))).0
        });
        Ok(Self { uncertainty: HeldOutScores::new(rated.collect())?, answers, ambiguity, novelty })
    }
}
