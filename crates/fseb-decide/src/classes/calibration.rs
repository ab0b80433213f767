//! From the probabilities of a classifier to calibrated ones, and their conformal set.

use fseb_message::listed;
use fseb_metrics::{ConformalSets, Predictions, Promise};
use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

use super::scaling::Scaling;
use super::task::{Classes, class_predictions};
use crate::answer::Answer;
use crate::error::Result;
use crate::policy::Policy;
use crate::prediction::Reason;
use crate::task::{Calibrator, Distributions};
use crate::uncertainty_rule::UncertaintyRule;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClassCalibration {
    /// This divides the distance of the averaged log-probabilities from those of the base rates.
    pub temperature: f64,
    sets: ConformalSets,
    /// It comes before the temperature, for [given](Classes::is_given) probabilities.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scaling: Option<Scaling>,
}

fn scaled(scaling: Option<&Scaling>, distributions: &Distributions) -> Result<Predictions> {
    scaling.map_or_else(|| class_predictions(distributions.view()), |scaling| scaling.apply(distributions))
}

impl ClassCalibration {
    pub(crate) fn fit(task: &Classes, distributions: &Distributions, truths: &[f64]) -> Result<Self> {
        let labels: Vec<_> = truths.iter().map(|&truth| truth as usize).collect();
        let scaling = task.is_given.then(|| Scaling::fit(distributions, &labels)).transpose()?;
        let predictions = scaled(scaling.as_ref(), distributions)?;
        let centre = task.centre();
        let temperature = predictions.against(&labels)?.temperature_around(&centre);
        let sets = ConformalSets::fit(&predictions.with_temperature_around(temperature, &centre)?.against(&labels)?)?;
        Ok(Self { temperature, sets, scaling })
    }

    fn calibrated(&self, task: &Classes, distributions: &Distributions) -> Result<Predictions> {
        Ok(scaled(self.scaling.as_ref(), distributions)?.with_temperature_around(self.temperature, &task.centre())?)
    }
}

impl Calibrator for ClassCalibration {
    type Task = Classes;

    fn answers(&self, task: &Classes, distributions: &Distributions, policy: &Policy) -> Result<Vec<Answer>> {
        let predictions = self.calibrated(task, distributions)?;
        let sets = self.sets.sets(&predictions, policy.coverage, policy.promise)?;
        let probabilities = predictions.probabilities();
        let rows = predictions.classes().into_iter().zip(probabilities.outer_iter()).zip(sets);
        Ok(rows.map(|((class, row), set)| Answer::Class { class, probabilities: row.to_vec(), set }).collect())
    }

    fn ambiguities(&self, task: &Classes, distributions: &Distributions, rule: UncertaintyRule) -> Result<Vec<f64>> {
        let predictions = self.calibrated(task, distributions)?;
        if rule != UncertaintyRule::ConfidenceAndOdds {
            // The prior pulls an unfamiliar input to the base rates, whose entropy may be low. Without them it is the highest.
            let without_base_rates = predictions.probabilities().mapv(|share| share.max(1e-300).ln()) - task.centre();
            let nearness = Predictions::from_logits(without_base_rates.view())?.entropy();
            return Ok(predictions.entropy().into_iter().zip(nearness).map(|(own, other)| own.max(other)).collect());
        }
        // The sum of the other classes keeps its digits where the likeliest one has rounded to 1.
        let of_others = |(row, likeliest): (ArrayView1<f64>, usize)| {
            row.indexed_iter().filter(|&(class, _)| class != likeliest).map(|(_, probability)| probability).sum()
        };
        Ok(predictions.probabilities().outer_iter().zip(predictions.classes()).map(of_others).collect())
    }

    fn reason_of_ambiguity(&self, task: &Classes, answer: &Answer) -> Reason {
        let probabilities = answer.probabilities();
        let mut ranked: Vec<_> = (0..task.classes.len()).collect();
        ranked.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
        Reason::Ambiguous([task.classes[ranked[0]].clone(), task.classes[ranked[1]].clone()])
    }

    /// That is the log-odds of the answer's class, averaged over the members.
    fn explained(&self, _: &Classes, of_members: &[Array2<f32>], answer: &Answer) -> Result<Vec<f64>> {
        Ok(mean_log_odds(of_members, answer.as_number() as usize))
    }

    fn shortfall(&self, task: &Classes, policy: &Policy) -> Option<String> {
        let level = policy.coverage;
        if let Some(shortfall) = self.sets.shortfall(level) {
            return Some(format!("every set holds all classes: {shortfall}"));
        }
        if policy.promise != Promise::PerClass {
            return None;
        }
        let shortfalls = self.sets.class_shortfalls(level);
        let needed = shortfalls.first()?.1.needed;
        let rare: Vec<_> = shortfalls.iter().filter_map(|(class, _)| task.classes.get(*class)).collect();
        let rare = listed(&rare);
        Some(format!("sets may miss {rare}: a coverage of {level} needs {needed} held-out examples of a class"))
    }
}

/// The log-odds of one class in each row, averaged over the members whose logits these are.
pub fn mean_log_odds(of_members: &[Array2<f32>], class: usize) -> Vec<f64> {
    let of_row = |row| of_members.iter().map(|logits| log_odds(logits.row(row), class)).sum::<f64>();
    (0..of_members[0].nrows()).map(|row| of_row(row) / of_members.len() as f64).collect()
}

/// The log-odds of one class, against all others together.
fn log_odds(logits: ArrayView1<f32>, class: usize) -> f64 {
    let others = || logits.indexed_iter().filter(|&(other, _)| other != class).map(|(_, &logit)| logit);
    let highest = others().fold(f32::MIN, f32::max);
    f64::from(logits[class] - highest - others().map(|logit| (logit - highest).exp()).sum::<f32>().ln())
}
