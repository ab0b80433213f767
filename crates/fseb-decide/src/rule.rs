//! A decision, made ready for one model and applied to its predictions.

use fseb_message::{listed, percent};
use fseb_metrics::{BoundedThreshold, Costs, ErrorBound, HeldOutScores, Promise, recall_threshold};
use ndarray::aview1;
use serde::{Deserialize, Serialize};

use crate::answer::{Answer, likeliest};
use crate::any_task::AnyTask;
use crate::decision::Decision;
use crate::error::{Error, Result};
use crate::mean::finite_mean;
use crate::policy::Policy;
use crate::prediction::{Prediction, Reason};
use crate::record::{HeldOutAnswer, Record};
use crate::truth::Truth;

/// A bound on errors or on the recall holds with this probability.
const CONFIDENCE: f64 = 0.9;

/// An exported model saves its rules, so this is part of the model format.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub decision: Decision,
    #[serde(skip)]
    pub costs: Option<Costs>,
    /// An answer that is likelier to be wrong than this is withheld.
    pub max_risk: Option<f64>,
    /// The expected costs of the familiar held-out examples, and the share that those are of all.
    held_out_costs: Option<(HeldOutScores, f64)>,
    /// How many times as common as in training each class now is. There are none without a base rate.
    pub factors: Vec<f64>,
    /// This class is the answer wherever its probability is at least this, and nowhere else.
    pub flagging: Option<(usize, f32)>,
    /// What the bounds fall short of, in words.
    pub shortfalls: Vec<String>,
}

/// A decision, made ready for the dates of training and for later ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct BranchRules {
    pub within: Rule,
    /// There is none if no forecast was tested.
    pub later: Option<Rule>,
}

/// The expected cost and the chance of an error above which an answer is withheld.
pub(crate) struct Limits {
    pub cost: f64,
    pub risk: f64,
}

impl Decision {
    /// Checks the ranges of the settings, and that they suit the task.
    pub fn check(&self, task: &AnyTask) -> Result<()> {
        self.check_ranges()?;
        task.check(self)?;
        let classes = task.classes().unwrap_or_default();
        self.recall_of(classes)?;
        self.base_rates(classes)?;
        self.costs(classes).map(drop)
    }
}

impl Rule {
    /// A rule for later dates is given the one `within` the dates of training, whose probabilities it shares.
    pub(crate) fn new(
        decision: Decision,
        task: &AnyTask,
        record: Option<&Record>,
        within: Option<&Self>,
    ) -> Result<Self> {
        decision.check(task)?;
        let classes = task.classes().unwrap_or_default();
        let mut rule = Self { costs: decision.costs(classes)?, decision, ..Self::default() };
        let record_for = |purpose| record.ok_or(Error::NoRecord { purpose });

        if let Some(within) = within {
            rule.factors.clone_from(&within.factors);
        } else if !rule.decision.base_rate.is_empty() {
            let in_training = record_for("a base rate")?.class_shares(classes.len());
            rule.factors = factors_of(&rule.decision.base_rates(classes)?, &in_training)?;
        }
        if let Some((class, recall)) = rule.decision.recall_of(classes)? {
            rule.bound_recall(class, &classes[class], recall, record_for("a bound on the recall")?)?;
        }
        if let Some(max_error) = rule.decision.max_error {
            rule.bound_errors(max_error, classes, record_for("a bound on errors")?)?;
        } else if let Some(record) = record.filter(|_| rule.costs.is_some()) {
            let familiar = rule.held_out(record).filter(|example| !example.is_unfamiliar);
            let costs: Vec<_> = familiar.map(|mut example| rule.choose(&mut example.answer)).collect();
            let share = costs.len() as f64 / record.truths.len() as f64;
            rule.held_out_costs = HeldOutScores::new(costs).ok().map(|costs| (costs, share));
        }
        Ok(rule)
    }

    /// Completes a rule that serde has read, and checks that it suits the task.
    pub(crate) fn restored(&self, task: &AnyTask) -> Result<Self> {
        self.decision.check(task)?;
        let classes = task.classes().unwrap_or_default();
        let flags_a_class = self.flagging.is_none_or(|(class, _)| class < classes.len());
        if !flags_a_class || ![0, classes.len()].contains(&self.factors.len()) {
            return Err(Error::OtherTask);
        }
        Ok(Self { costs: self.decision.costs(classes)?, ..self.clone() })
    }

    /// The held-out examples, with their probabilities and weights corrected for the base rates.
    pub(crate) fn held_out<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = HeldOutAnswer> + 'a {
        record.held_out().map(|mut example| {
            example.answer.reweight(&self.factors);
            example.sampled.weight *= self.factor_of(example.truth);
            example
        })
    }

    /// How many times as common as in training an example with this truth now is.
    pub(crate) fn factor_of(&self, truth: Truth) -> f64 {
        self.factors.get(truth.class()).copied().unwrap_or(1.0)
    }

    fn bound_recall(&mut self, class: usize, name: &str, recall: f64, record: &Record) -> Result<()> {
        let members = self.held_out(record).filter(|example| example.truth.class() == class);
        let (scores, sampled): (Vec<_>, Vec<_>) =
            members.map(|example| (example.answer.probabilities()[class], example.sampled)).unzip();
        let threshold = if scores.is_empty() { None } else { recall_threshold(&scores, &sampled, recall, CONFIDENCE)? };
        let with_ties =
            threshold.map_or(0.0, |threshold| threshold - HeldOutScores::TIE * threshold.min(1.0 - threshold));
        self.flagging = Some((class, with_ties as f32));
        if threshold.is_none() {
            let examples = scores.len();
            self.shortfalls.push(format!(
                "every input is called {name:?}: its {examples} held-out examples are too few to show a recall of {recall}"
            ));
        }
        Ok(())
    }

    /// Finds the threshold on the held-out examples that nothing else withholds.
    fn bound_errors(&mut self, max_error: f64, classes: &[String], record: &Record) -> Result<()> {
        let most_cost = self.decision.abstain_cost.unwrap_or(f64::INFINITY);
        let is_candidate = |mut example: HeldOutAnswer| {
            (self.choose(&mut example.answer) <= most_cost && !example.is_unfamiliar).then_some(example)
        };
        let examples: Vec<_> = self.held_out(record).filter_map(is_candidate).collect();
        let risks: Vec<_> = examples.iter().map(|example| self.risk(&example.answer, 1.0)).collect();
        let wrong: Vec<_> = examples.iter().map(|example| self.is_wrong(&example.answer, example.truth)).collect();
        let sampled: Vec<_> = examples.iter().map(|example| example.sampled).collect();

        let is_plain = record.is_independent() && self.factors.is_empty();
        let bound =
            if is_plain { ErrorBound::new(&risks, &wrong) } else { ErrorBound::of_sample(&risks, &wrong, &sampled) };
        let bound = bound.ok();
        let kept = bound.as_ref().map(|bound| bound.threshold(max_error, CONFIDENCE)).transpose()?.flatten();
        // It stays finite, since JSON has no infinity.
        self.max_risk = Some(kept.map_or(f64::MIN, |kept| kept.threshold.min(f64::MAX)));
        let Some(kept) = kept else {
            let share = examples.len() as f64 / record.truths.len() as f64;
            self.shortfalls.push(describe_shortfall(max_error, bound, share, record)?);
            return Ok(());
        };

        let mut answers = vec![0; classes.len()];
        for (example, _) in examples.iter().zip(&risks).filter(|&(_, &risk)| risk <= kept.threshold) {
            if let Some(count) = answers.get_mut(example.answer.as_number() as usize) {
                *count += 1;
            }
        }
        let members = |class: usize| record.truths.iter().filter(|&&truth| truth.class() == class).count();
        let is_seldom = |&class: &usize| 20 * answers[class] <= members(class);
        let never: Vec<_> = (0..classes.len()).filter(is_seldom).map(|class| &classes[class]).collect();
        if !never.is_empty() {
            let never = listed(&never);
            let how = format!("by seldom or never answering {never}");
            self.shortfalls.push(format!("the bound of {max_error} on errors is kept only {how}"));
        }
        Ok(())
    }

    /// The policy under which predictions must be made, before this rule is [applied](Self::apply) to them.
    pub(crate) fn underlying(&self, policy: &Policy) -> Policy {
        // Only a coverage of each class survives a change of the base rates.
        let policy =
            &Policy { promise: if self.factors.is_empty() { policy.promise } else { Promise::PerClass }, ..*policy };
        // The record knows which examples are unfamiliar at the default rate, and what is left goes by that.
        let usual_rate = Policy::default().abstain_rate;
        if self.decision.replaces_rate() {
            policy.with_abstain_rate(usual_rate)
        } else if self.held_out_costs.is_some() {
            policy.with_abstain_rate(policy.abstain_rate.min(usual_rate))
        } else {
            *policy
        }
    }

    /// There are none if the policy alone decides when to abstain.
    pub(crate) fn limits(&self, policy: &Policy) -> Option<Limits> {
        let with_ties = |limit: f64| limit + HeldOutScores::TIE * limit.abs();
        let risk = self.max_risk.map_or(f64::INFINITY, with_ties);
        if self.decision.replaces_rate() {
            return Some(Limits { cost: self.decision.abstain_cost.unwrap_or(f64::INFINITY), risk });
        }
        // What the unfamiliar inputs leave of the rate goes to the costliest of the others.
        let (costs, familiar_share) = self.held_out_costs.as_ref()?;
        let level = (1.0 - policy.abstain_rate) / familiar_share;
        Some(Limits { cost: costs.threshold(level).map_or(f64::INFINITY, with_ties), risk })
    }

    /// Chooses the answer, and decides anew whether to abstain on a familiar input.
    ///
    /// The distribution of this prediction is `width_factor` times as wide as those of the record. That is undone, so that
    /// the threshold on the record's risks lets the same inputs pass.
    pub(crate) fn apply(&self, prediction: &mut Prediction, limits: Option<&Limits>, width_factor: f64) {
        let expected_cost = self.choose(&mut prediction.answer);
        if prediction.is_unfamiliar() {
            return;
        }
        if let Some(limits) = limits {
            prediction.abstain = self.reason_to_abstain(&prediction.answer, expected_cost, limits, width_factor);
        }
        // An input is flagged because it may be of the class, so doubt about that is no reason to withhold it.
        let is_flagged = self.flagging.is_some_and(|(class, _)| prediction.answer.as_number() as usize == class);
        if is_flagged && !self.decision.replaces_rate() {
            prediction.abstain = None;
        }
    }

    /// Takes the predictions from which the record was made.
    pub(crate) fn apply_to_held_out(&self, predictions: &mut [Prediction]) {
        let limits = self.limits(&Policy::default());
        for prediction in predictions {
            prediction.answer.reweight(&self.factors);
            self.apply(prediction, limits.as_ref(), 1.0);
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
        finite_mean(self.held_out(record).map(|HeldOutAnswer { mut answer, is_unfamiliar, .. }| {
            let expected_cost = self.choose(&mut answer);
            f64::from(is_unfamiliar || self.reason_to_abstain(&answer, expected_cost, &limits, 1.0).is_some())
        }))
    }

    /// Makes the answer the flagged or else the cheapest class, and returns its expected cost. Without costs, that is 0.
    pub(crate) fn choose(&self, answer: &mut Answer) -> f64 {
        let Answer::Class { class, probabilities, .. } = answer else { return 0.0 };
        let expected_cost = |answer: usize| match &self.costs {
            Some(costs) => probabilities.iter().enumerate().map(|(truth, share)| share * costs.of(truth, answer)).sum(),
            None => 0.0,
        };
        match (self.flagging, &self.costs) {
            // A record keeps its probabilities in `f32`.
            (Some((flagged, least)), _) if probabilities[flagged] as f32 >= least => *class = flagged,
            (Some((flagged, _)), costs) => {
                let merit = |other| if costs.is_some() { -expected_cost(other) } else { probabilities[other] };
                let merits =
                    (0..probabilities.len()).map(|other| if other == flagged { f64::MIN } else { merit(other) });
                *class = likeliest(&merits.collect::<Vec<_>>());
            }
            (None, Some(costs)) => {
                let (cheapest, expected_cost) = costs.cheapest(aview1(probabilities));
                *class = cheapest;
                return expected_cost;
            }
            (None, None) => {}
        }
        expected_cost(*class)
    }

    /// The model's own chance that this answer is wrong. The width of a distribution is first divided by `width_factor`.
    fn risk(&self, answer: &Answer, width_factor: f64) -> f64 {
        answer.risk(width_factor * self.decision.tolerance.unwrap_or_default())
    }

    pub(crate) fn is_wrong(&self, answer: &Answer, truth: Truth) -> bool {
        answer.loss(truth).sqrt() > self.decision.tolerance.unwrap_or_default()
    }

    /// What a prediction to which this rule was applied costs, if there are costs. A class that the model lacks costs 1.
    pub(crate) fn cost_of(&self, prediction: &Prediction, truth: Truth) -> Option<f64> {
        let (Some(costs), Answer::Class { class, probabilities, .. }) = (&self.costs, &prediction.answer) else {
            return None;
        };
        let label = truth.class();
        let of_answer = if label < probabilities.len() { costs.of(label, *class) } else { 1.0 };
        Some(self.decision.abstain_cost.filter(|_| prediction.abstain.is_some()).unwrap_or(of_answer))
    }
}

/// How many times as common each class is as `in_training`. Those without a `given` share keep their proportions.
fn factors_of(given: &[Option<f64>], in_training: &[f64]) -> Result<Vec<f64>> {
    let pairs = || given.iter().zip(in_training);
    if pairs().any(|(given, &before)| given.is_some() && before == 0.0) {
        return Err(Error::Setting { name: "base_rate", why: "names a class that has no held-out example" });
    }
    let others_before: f64 = pairs().filter(|pair| pair.0.is_none()).map(|pair| pair.1).sum();
    let of_others = (1.0 - given.iter().flatten().sum::<f64>()) / others_before.max(1e-9);
    Ok(pairs().map(|(given, before)| given.map_or(of_others, |now| now / before)).collect())
}

/// The `bound` is over this `share` of the record's examples.
fn describe_shortfall(max_error: f64, bound: Option<ErrorBound>, share: f64, record: &Record) -> Result<String> {
    let lowest = bound.map(|bound| bound.lowest(CONFIDENCE)).transpose()?.flatten();
    let examples = record.size_in_words();
    let what_can = lowest.map_or("nor any other bound".into(), |BoundedThreshold { max_error, answered, .. }| {
        format!(
            "but can keep a bound of {max_error}, under which about {} of inputs are answered",
            percent(answered * share)
        )
    });
    Ok(format!("every input is declined: the {examples} cannot keep errors within {max_error}, {what_can}"))
}
