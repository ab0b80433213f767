//! A decision, made ready for one model and applied to its predictions.

use fseb_data::table::Wording;
use fseb_metrics::{BoundedThreshold, Costs, ErrorBound, HeldOutScores, QuantileFunction, normal_level};
use ndarray::aview1;

use super::settings::Decision;
use crate::error::Result;
use crate::prediction::{Answer, Policy, Prediction, Reason};
use crate::record::{HeldOutAnswer, Record, no_record};
use crate::scores::finite_mean;
use crate::task::Task;
use crate::words::percent;

/// A bound on errors holds with this probability.
const CONFIDENCE: f64 = 0.9;

#[derive(Debug, Clone, Default)]
pub(crate) struct Rule {
    pub decision: Decision,
    costs: Option<Costs>,
    /// An answer that is likelier to be wrong than this is withheld.
    max_risk: Option<f64>,
    /// The expected costs of the familiar held-out examples, and the share that those are of all.
    held_out_costs: Option<(HeldOutScores, f64)>,
    /// Why the bound on errors lets nothing be answered, if so.
    pub shortfall: Option<String>,
}

/// The expected cost and the chance of an error above which an answer is withheld.
struct Limits {
    cost: f64,
    risk: f64,
}

impl Rule {
    pub(crate) fn new(decision: Decision, task: &Task, record: Option<&Record>, wording: Wording) -> Result<Self> {
        decision.check(task, wording)?;
        let mut rule = Self { costs: decision.costs(task, wording)?, decision, ..Self::default() };
        if let Some(max_error) = rule.decision.max_error {
            let record = record.ok_or_else(|| no_record("a bound on errors"))?;
            let bound = rule.error_bound(record).ok();
            let kept = bound.as_ref().map(|(bound, _)| bound.threshold(max_error, CONFIDENCE)).transpose()?.flatten();
            rule.max_risk = Some(kept.map_or(f64::NEG_INFINITY, |kept| kept.threshold));
            if kept.is_none() {
                rule.shortfall = Some(describe_shortfall(max_error, bound, record.truths.len())?);
            }
        } else if let Some(record) = record.filter(|_| rule.costs.is_some()) {
            let familiar = record.held_out().filter(|example| !example.is_unfamiliar);
            let costs: Vec<_> = familiar.map(|mut example| rule.choose(&mut example.answer)).collect();
            let share = costs.len() as f64 / record.truths.len() as f64;
            rule.held_out_costs = HeldOutScores::new(costs).ok().map(|costs| (costs, share));
        }
        Ok(rule)
    }

    /// The bound over the held-out examples that nothing else withholds, and the share that those are of all.
    fn error_bound(&self, record: &Record) -> Result<(ErrorBound, f64)> {
        let most_cost = self.decision.abstain_cost.unwrap_or(f64::INFINITY);
        let mut risks = Vec::new();
        let mut wrong = Vec::new();
        for HeldOutAnswer { mut answer, truth, is_unfamiliar } in record.held_out() {
            if self.choose(&mut answer) <= most_cost && !is_unfamiliar {
                risks.push(self.risk(&answer, 1.0));
                wrong.push(self.is_wrong(&answer, truth));
            }
        }
        Ok((ErrorBound::new(&risks, &wrong)?, risks.len() as f64 / record.truths.len() as f64))
    }

    /// Whether the abstain rate of a policy has no say.
    fn replaces_rate(&self) -> bool {
        self.max_risk.is_some() || self.decision.abstain_cost.is_some()
    }

    /// The policy under which predictions must be made, before this rule is [applied](Self::apply) to them.
    pub(crate) fn underlying(&self, policy: &Policy) -> Policy {
        // The record knows which examples are unfamiliar at the default rate, and what is left goes by that.
        let usual_rate = Policy::default().abstain_rate;
        if self.replaces_rate() {
            policy.with_abstain_rate(usual_rate)
        } else if self.held_out_costs.is_some() {
            policy.with_abstain_rate(policy.abstain_rate.min(usual_rate))
        } else {
            *policy
        }
    }

    /// There are none if the policy alone decides when to abstain.
    fn limits(&self, policy: &Policy) -> Option<Limits> {
        let risk = self.max_risk.unwrap_or(f64::INFINITY);
        if self.replaces_rate() {
            return Some(Limits { cost: self.decision.abstain_cost.unwrap_or(f64::INFINITY), risk });
        }
        // What the unfamiliar inputs leave of the rate goes to the costliest of the others.
        let (costs, familiar_share) = self.held_out_costs.as_ref()?;
        let level = (1.0 - policy.abstain_rate) / familiar_share;
        Some(Limits { cost: costs.threshold(level).unwrap_or(f64::INFINITY), risk })
    }

    /// Chooses the answers, and decides anew on which familiar inputs to abstain.
    ///
    /// The distributions of these predictions are `width_factor` times as wide as those of the record. That is undone, so
    /// that the threshold on the record's risks lets the same inputs pass.
    pub(crate) fn apply(&self, predictions: &mut [Prediction], policy: &Policy, width_factor: f64) {
        let limits = self.limits(policy);
        for prediction in predictions {
            let expected_cost = self.choose(&mut prediction.answer);
            if let Some(limits) = limits.as_ref().filter(|_| !prediction.is_unfamiliar()) {
                prediction.abstain = self.reason_to_abstain(&prediction.answer, expected_cost, limits, width_factor);
            }
        }
    }

    fn reason_to_abstain(
        &self,
        answer: &Answer,
        expected_cost: f64,
        limits: &Limits,
        width_factor: f64,
    ) -> Option<Reason> {
        if expected_cost > limits.cost {
            return Some(Reason::Costly { expected_cost });
        }
        let chance = self.max_risk.map(|_| self.risk(answer, width_factor))?;
        (chance > limits.risk).then_some(Reason::Risky { chance })
    }

    /// The share of the held-out examples that are not answered, if this rule has a say in that.
    pub(crate) fn held_out_abstain_rate(&self, record: &Record, policy: &Policy) -> Option<f64> {
        let is_like_record = self.underlying(policy).abstain_rate == Policy::default().abstain_rate;
        let limits = self.limits(policy).filter(|_| is_like_record)?;
        finite_mean(record.held_out().map(|HeldOutAnswer { mut answer, is_unfamiliar, .. }| {
            let expected_cost = self.choose(&mut answer);
            f64::from(is_unfamiliar || self.reason_to_abstain(&answer, expected_cost, &limits, 1.0).is_some())
        }))
    }

    /// Makes the answer the cheapest class, and returns its expected cost. Without costs, that is 0.
    pub(crate) fn choose(&self, answer: &mut Answer) -> f64 {
        let (Some(costs), Answer::Class { class, probabilities, .. }) = (&self.costs, answer) else { return 0.0 };
        let (cheapest, expected_cost) = costs.cheapest(aview1(probabilities));
        *class = cheapest;
        expected_cost
    }

    /// The model's own chance that this answer is wrong. The width of a distribution is first divided by `width_factor`.
    pub(crate) fn risk(&self, answer: &Answer, width_factor: f64) -> f64 {
        match answer {
            // The sum of the other classes keeps its digits where the chosen one has rounded to 1.
            Answer::Class { class, probabilities, .. } => {
                probabilities[..*class].iter().chain(&probabilities[class + 1..]).sum()
            }
            Answer::Value { mean, distribution, .. } => {
                // A record keeps only these quantiles, and new inputs must be ranked as its examples were.
                let kept = QuantileFunction::new(QuantileFunction::scores().map(|score| distribution.at_score(score)));
                let tolerance = width_factor * self.decision.tolerance.unwrap_or_default();
                let [lowest, _] = kept.scores_of(mean - tolerance);
                let [_, highest] = kept.scores_of(mean + tolerance);
                normal_level(lowest) + normal_level(-highest)
            }
        }
    }

    pub(crate) fn is_wrong(&self, answer: &Answer, truth: f64) -> bool {
        answer.loss(truth).sqrt() > self.decision.tolerance.unwrap_or_default()
    }

    /// What a prediction to which this rule was applied costs, if there are costs. A class that the model lacks costs 1.
    pub(crate) fn cost_of(&self, prediction: &Prediction, truth: f64) -> Option<f64> {
        let (Some(costs), Answer::Class { class, probabilities, .. }) = (&self.costs, &prediction.answer) else {
            return None;
        };
        let label = truth as usize;
        let of_answer = if label < probabilities.len() { costs.of(label, *class) } else { 1.0 };
        Some(self.decision.abstain_cost.filter(|_| prediction.abstain.is_some()).unwrap_or(of_answer))
    }
}

fn describe_shortfall(max_error: f64, bound: Option<(ErrorBound, f64)>, examples: usize) -> Result<String> {
    let (lowest, share) = match bound {
        Some((bound, share)) => (bound.lowest(CONFIDENCE)?, share),
        None => (None, 0.0),
    };
    let what_can = lowest.map_or("nor any other bound".into(), |BoundedThreshold { max_error, answered, .. }| {
        format!(
            "but can keep a bound of {max_error}, under which about {} of inputs are answered",
            percent(answered * share)
        )
    });
    Ok(format!(
        "every input is declined: the {examples} held-out examples cannot keep errors within {max_error}, {what_can}"
    ))
}
