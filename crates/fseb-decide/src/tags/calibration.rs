//! From the probabilities of tags to calibrated ones, the chance that all of an answer is right, and a conformal set.

use fseb_metrics::HeldOutScores;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::platt::{Platt, Trial, logit, sigmoid, softplus};
use super::task::Tags;
use crate::answer::{Answer, likely_tags};
use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::prediction::Reason;
use crate::tag_set::TagSet;
use crate::task::{Calibrator, Distributions};
use crate::truth::Truth;
use crate::uncertainty_rule::UncertaintyRule;

/// A scaling that all examples inform has a prior of these standard deviations around no change.
const WIDE_PRIOR: Platt = Platt { slope: 1.0, offset: 1.0 };
/// The slope of one tag differs from that of all tags by about this share of it.
const SPREAD_OF_SLOPES: f64 = 0.2;
/// The offset of one tag differs from that of all tags by about this.
const SPREAD_OF_OFFSETS: f64 = 0.5;
/// The conformal score of an example without tags, which every set covers.
const ALWAYS_COVERED: f64 = -1e6;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TagCalibration {
    /// Each scales the distance of its tag's log-odds from those of the base rate.
    scalings: Vec<Platt>,
    /// This corrects the log-odds of a wrong answer, which are first computed as if the tags were independent.
    of_errors: Platt,
    /// For each held-out example, the log-odds against the least likely of its true tags.
    sets: HeldOutScores,
}

impl TagCalibration {
    /// A rare tag has too few examples for a scaling of its own, so each is drawn toward one that all tags share.
    pub(crate) fn fit(task: &Tags, distributions: &Distributions, truths: &[Truth]) -> Result<Self> {
        let mut trials = Vec::with_capacity(distributions.len());
        for (tag, base) in task.base_log_odds().into_iter().enumerate() {
            for (&probability, truth) in distributions.column(tag).iter().zip(truths) {
                trials.push(Trial { score: logit(probability) - base, base, happened: truth.tags().contains(tag) });
            }
        }
        let shared = Platt::IDENTITY.refitted(&trials, WIDE_PRIOR);
        let spread = Platt { slope: SPREAD_OF_SLOPES * shared.slope, offset: SPREAD_OF_OFFSETS };
        let scalings: Vec<_> = trials.chunks(truths.len()).map(|of_tag| shared.refitted(of_tag, spread)).collect();

        let mut errors = Vec::new();
        let mut scores = Vec::new();
        for (log_odds, truth) in scaled(&scalings, task, distributions)?.iter().zip(truths) {
            let answer = TagSet::from_iter((0..log_odds.len()).filter(|&tag| log_odds[tag] > 0.0));
            errors.push(Trial { score: log_odds_of_error(log_odds), base: 0.0, happened: answer != truth.tags() });
            scores.push(truth.tags().iter().map(|tag| -log_odds[tag]).fold(ALWAYS_COVERED, f64::max));
        }
        let of_errors = Platt::IDENTITY.refitted(&errors, WIDE_PRIOR);
        Ok(Self { scalings, of_errors, sets: HeldOutScores::new(scores)? })
    }
}

/// The calibrated log-odds of each tag, in each row.
fn scaled(scalings: &[Platt], task: &Tags, distributions: &Distributions) -> Result<Vec<Vec<f64>>> {
    if scalings.len() != task.tags.len() {
        return Err(Error::OtherTask);
    }
    let bases = task.base_log_odds();
    let scale =
        |(tag, &probability): (usize, &f64)| bases[tag] + scalings[tag].log_odds(logit(probability) - bases[tag]);
    Ok(distributions.outer_iter().map(|row| row.iter().enumerate().map(scale).collect()).collect())
}

/// The log-odds that some tag is on its less likely side, if the tags are independent.
fn log_odds_of_error(log_odds: &[f64]) -> f64 {
    let surprise: f64 = log_odds.iter().map(|log_odds| softplus(-log_odds.abs())).sum();
    surprise.max(f64::MIN_POSITIVE).exp_m1().ln()
}

impl Calibrator for TagCalibration {
    type Task = Tags;

    fn answers(&self, task: &Tags, distributions: &Distributions, policy: &Policy) -> Result<Vec<Answer>> {
        let threshold = self.sets.threshold(policy.coverage)?;
        let answer = |log_odds: Vec<f64>| {
            let probabilities: Vec<_> = log_odds.iter().copied().map(sigmoid).collect();
            let tags = likely_tags(&probabilities);
            let set = (0..log_odds.len()).filter(|&tag| tags.contains(tag) || -log_odds[tag] <= threshold).collect();
            let risk = sigmoid(self.of_errors.log_odds(log_odds_of_error(&log_odds)));
            Answer::Tags { tags, probabilities, risk, set }
        };
        Ok(scaled(&self.scalings, task, distributions)?.into_iter().map(answer).collect())
    }

    fn ambiguities(&self, task: &Tags, distributions: &Distributions, _: UncertaintyRule) -> Result<Vec<f64>> {
        Ok(scaled(&self.scalings, task, distributions)?.iter().map(|row| log_odds_of_error(row)).collect())
    }

    fn reason_of_ambiguity(&self, task: &Tags, answer: &Answer) -> Reason {
        let probabilities = answer.probabilities();
        let from_even = |&tag: &usize| (probabilities[tag] - 0.5).abs();
        let closest = (0..probabilities.len()).min_by(|a, b| from_even(a).total_cmp(&from_even(b)));
        Reason::AmbiguousTag(task.tags[closest.unwrap_or_default()].clone())
    }

    /// That is the log-odds of the likeliest tag, averaged over the members.
    fn explained(&self, task: &Tags, of_members: &[Array2<f32>], answer: &Answer) -> Result<Vec<f64>> {
        let tag = answer.explained_index().ok_or(Error::OtherTask)?;
        let base = logit(task.base_rates[tag]);
        let sum_in = |row: usize| of_members.iter().map(|outputs| f64::from(outputs[[row, tag]])).sum::<f64>();
        Ok((0..of_members[0].nrows()).map(|row| base + sum_in(row) / of_members.len() as f64).collect())
    }

    fn shortfall(&self, _: &Tags, policy: &Policy) -> Option<String> {
        self.sets.shortfall(policy.coverage).map(|shortfall| format!("every set holds all tags: {shortfall}"))
    }
}
