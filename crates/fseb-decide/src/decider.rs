//! All that lies between the outputs of a model and its answers.

use std::sync::Arc;

use fseb_metrics::Histogram;
use ndarray::Array2;

use crate::answer::Answer;
use crate::any_task::AnyTask;
use crate::calibrated::{Branch, Calibrated};
use crate::calibration::fitted::Calibration;
use crate::decision::Decision;
use crate::error::{Error, Result};
use crate::exported::Exported;
use crate::held_out::HeldOut;
use crate::outputs::Uncalibrated;
use crate::policy::Policy;
use crate::prediction::{Prediction, Reason};
use crate::record::Record;
use crate::rule::{BranchRules, Rule};
use crate::sampling::resample_for_scores;
use crate::score_tally::ScoreTally;
use crate::scores::Scores;
use crate::truth::Truth;

/// Turns the outputs of any model into predictions that respect a [`Decision`] and a [`Policy`]. A clone is cheap.
#[derive(Debug, Clone)]
pub struct Decider {
    task: Arc<AnyTask>,
    calibrated: Arc<Calibrated>,
    /// The rules of the usual branch, and then those of any new keys.
    pub(crate) rules: Arc<[BranchRules]>,
}

impl BranchRules {
    fn new(decision: &Decision, task: &AnyTask, branch: &Branch) -> Result<Self> {
        let within = Rule::new(decision.clone(), task, branch.record.as_ref(), None)?;
        let for_later = |record| Rule::new(decision.clone(), task, Some(record), Some(&within));
        Ok(Self { later: branch.later_record().map(for_later).transpose()?, within })
    }
}

impl Decider {
    /// Joins the parts, under the default decision. Without a record there can be no bound on errors, audit or monitoring.
    pub fn new(task: AnyTask, calibration: Calibration, record: Option<Record>) -> Result<Self> {
        Self::of(task, Calibrated::new(calibration, record))
    }

    /// Takes a model that may have calibrations for new keys and for later dates, under the default decision.
    pub fn of(task: AnyTask, calibrated: Calibrated) -> Result<Self> {
        if !task.is_valid() || !calibrated.suits(&task) {
            return Err(Error::OtherTask);
        }
        calibrated.branches().try_for_each(|branch| branch.calibration.width_factor(&task).map(drop))?;
        Self { task: task.into(), calibrated: calibrated.into(), rules: Arc::default() }
            .with_rules(&Decision::default())
    }

    fn with_rules(&self, decision: &Decision) -> Result<Self> {
        let branches = self.calibrated.branches();
        let rules = match self.calibrated.exported.as_ref().filter(|_| !decision.is_default()) {
            Some(exported) => exported.rules_of(decision, &self.task, branches.count())?,
            None => branches.map(|branch| BranchRules::new(decision, &self.task, branch)).collect::<Result<_>>()?,
        };
        Ok(Self { rules: rules.into(), ..self.clone() })
    }

    /// The rule of the usual inputs.
    pub(crate) fn rule(&self) -> &Rule {
        &self.rules[0].within
    }

    /// Returns the same decider with another decision, whose settings must name the classes exactly.
    ///
    /// If the held-out examples cannot keep the bound on errors, it abstains on every input, and
    /// [`shortfalls`](Self::shortfalls) names the lowest bound that they can keep.
    pub fn deciding(&self, decision: Decision) -> Result<Self> {
        if decision == *self.decision() {
            return Ok(self.clone());
        }
        self.with_rules(&decision)
    }

    /// A decider under the same decision, that has only the branch for inputs with a known key, or only that for new ones.
    pub fn of_branch(&self, has_new_key: bool) -> Result<Self> {
        let usual = self.calibrated.branches().nth(has_new_key.into()).ok_or(Error::OtherTask)?.clone();
        let calibrated = Calibrated { usual, new_keys: None, exported: None };
        Self::of((*self.task).clone(), calibrated)?.deciding(self.decision().clone())
    }

    /// What is predicted.
    pub fn task(&self) -> &AnyTask {
        &self.task
    }

    /// The calibration of the usual inputs.
    pub fn calibration(&self) -> &Calibration {
        &self.calibrated.usual.calibration
    }

    /// All calibrations and records.
    pub fn calibrated(&self) -> &Calibrated {
        &self.calibrated
    }

    /// The decision in force.
    pub fn decision(&self) -> &Decision {
        &self.rule().decision
    }

    /// The held-out examples. `purpose` says what they are needed for, in case there are none.
    pub fn record(&self, purpose: &'static str) -> Result<&Record> {
        if self.calibrated.exported.is_some() {
            return Err(Error::Exported { purpose });
        }
        self.calibrated.usual.record.as_ref().ok_or(Error::NoRecord { purpose })
    }

    /// The distribution of each column of a table. `purpose` says what they are needed for, in case there are none.
    pub fn histograms(&self, purpose: &'static str) -> Result<&[Histogram]> {
        match &self.calibrated.exported {
            Some(exported) => exported.histograms.as_deref().ok_or(Error::NoRecord { purpose }),
            None => Ok(&self.record(purpose)?.inputs.histograms),
        }
    }

    /// The calibrations without the held-out examples. They give the same predictions under the decision in force, and
    /// under the default one.
    pub fn exported(&self) -> Calibrated {
        let histograms = self.histograms("an export").ok().map(Vec::from);
        let exported = Some(Exported { rules: self.rules.to_vec(), histograms });
        let mut calibrated = Calibrated { exported, ..Calibrated::clone(&self.calibrated) };
        calibrated.usual.forget_records();
        if let Some(new_keys) = &mut calibrated.new_keys {
            new_keys.branch.forget_records();
        }
        calibrated
    }

    /// Calibrates the outputs for new inputs, chooses the answers, and decides where to abstain. Each input gets the
    /// calibration of its [situation](crate::Situation).
    pub fn predict(&self, outputs: &Uncalibrated, policy: &Policy) -> Result<Vec<Prediction>> {
        policy.check()?;
        let rows = outputs.checked_rows(self.task.outputs())?;
        let mut predictions = self.predict_with(&self.calibrated.usual, &self.rules[0], outputs, policy)?;
        let Some(new_keys) = &self.calibrated.new_keys else { return Ok(predictions) };

        let new_rows: Vec<_> = (0..rows).filter(|&row| outputs.situations[row].has_new_key).collect();
        let of_new = self.predict_with(&new_keys.branch, &self.rules[1], &outputs.select(&new_rows), policy)?;
        for (row, mut prediction) in new_rows.into_iter().zip(of_new) {
            if !new_keys.is_tested() && self.rule().underlying(policy).abstain_rate > 0.0 {
                prediction.mark_untested(Reason::NewKey { key: new_keys.key.clone(), groups: new_keys.groups });
            }
            predictions[row] = prediction;
        }
        Ok(predictions)
    }

    fn predict_with(
        &self,
        branch: &Branch,
        rules: &BranchRules,
        outputs: &Uncalibrated,
        policy: &Policy,
    ) -> Result<Vec<Prediction>> {
        let underlying = rules.within.underlying(policy);
        let factors = &rules.within.factors;
        let at_last_date = branch.later.as_ref().and_then(|later| later.ambiguities.as_ref());
        let mut predictions =
            branch.calibration.predict_shifted(&self.task, outputs, &underlying, factors, at_last_date)?;
        if let Some(later) = &branch.later {
            later.adjust(&self.task, outputs, &underlying, factors, &mut predictions)?;
        }
        let width_factor = branch.calibration.width_factor(&self.task)?;
        let limits = rules.within.limits(policy);
        let for_later = rules.later.as_ref().map(|rule| (rule, rule.limits(policy)));
        for (prediction, situation) in predictions.iter_mut().zip(&outputs.situations) {
            prediction.horizon = Some(situation.horizon).filter(|&horizon| horizon > 0.0);
            match for_later.as_ref().filter(|_| prediction.horizon.is_some()) {
                Some((rule, limits)) => rule.apply(prediction, limits.as_ref(), 1.0),
                None => rules.within.apply(prediction, limits.as_ref(), width_factor),
            }
        }
        Ok(predictions)
    }

    /// Applies the decision to the predictions from which the record was made.
    pub fn decide_held_out(&self, predictions: &mut [Prediction]) {
        self.rule().apply_to_held_out(predictions);
    }

    /// Scores the predictions from which the record was made, once they are [decided](Self::decide_held_out). Each counts
    /// by its weight.
    pub fn score_held_out(&self, held_out: &HeldOut) -> Result<Scores> {
        self.score_by_weight(self.rule(), self.record("scoring")?, held_out)
    }

    /// Decides and scores the predictions from which the record of another situation was made. There is none unless the
    /// input has a new key or a horizon.
    pub fn score_situation(&self, has_new_key: bool, is_later: bool, mut held_out: HeldOut) -> Result<Scores> {
        let no_record = || Error::NoRecord { purpose: "scoring" };
        let (branch, rules) =
            self.calibrated.branches().zip(&*self.rules).nth(has_new_key.into()).ok_or_else(no_record)?;
        let (rule, record) = match is_later {
            true => rules.later.as_ref().zip(branch.later_record()).ok_or_else(no_record)?,
            false => (&rules.within, branch.record.as_ref().ok_or_else(no_record)?),
        };
        rule.apply_to_held_out(&mut held_out.predictions);
        self.score_by_weight(rule, record, &held_out)
    }

    fn score_by_weight(&self, rule: &Rule, record: &Record, held_out: &HeldOut) -> Result<Scores> {
        let weight = |(index, &truth): (usize, &Truth)| record.sampled(index).weight * rule.factor_of(truth);
        let weights: Vec<_> = held_out.truths.iter().enumerate().map(weight).collect();
        let example = |index: usize| (&held_out.predictions[index], held_out.truths[index]);
        Ok(Scores { n: weights.len(), ..self.score(resample_for_scores(&weights).into_iter().map(example))? })
    }

    /// The share of the held-out examples that the decision withholds, if it has a say in that.
    pub fn held_out_abstain_rate(&self, policy: &Policy) -> Option<f64> {
        self.rule().held_out_abstain_rate(self.calibrated.usual.record.as_ref()?, policy)
    }

    /// Says in words what there were too few held-out examples to promise, under this policy and the decision.
    pub fn shortfalls(&self, policy: &Policy) -> Vec<String> {
        let mut shortfalls = self.calibration().shortfalls(&self.task, &self.rule().underlying(policy));
        shortfalls.extend_from_slice(&self.rule().shortfalls);
        let mut add = |rule: Option<&Rule>, which: &str| {
            shortfalls.extend(rule.iter().flat_map(|rule| &rule.shortfalls).map(|one| format!("with {which}, {one}")));
        };
        add(self.rules[0].later.as_ref(), "a later date");
        if let Some(new_keys) = self.calibrated.new_keys.as_ref().filter(|new_keys| new_keys.is_tested()) {
            add(Some(&self.rules[1].within), &format!("a new {}", new_keys.key));
            add(self.rules[1].later.as_ref(), &format!("a new {} and a later date", new_keys.key));
        }
        shortfalls
    }

    /// Begins to score predictions of this decider. So many `tallies` share the memory.
    pub fn tally(&self, tallies: usize) -> ScoreTally<'_> {
        ScoreTally::new(&self.task, self.rule(), tallies.max(1))
    }

    /// Scores predictions of this decider, each beside its truth.
    pub fn score<'a>(&self, examples: impl IntoIterator<Item = (&'a Prediction, impl Into<Truth>)>) -> Result<Scores> {
        let mut tally = self.tally(1);
        examples.into_iter().for_each(|(prediction, truth)| tally.add(prediction, truth));
        tally.scores()
    }

    /// The quantity whose changes explain an answer, for each row of the outputs of each member of an ensemble. It is the
    /// log-odds of the answer's class or likeliest tag, or the predicted number.
    pub fn explained(&self, of_members: &[Array2<f32>], answer: &Answer) -> Result<Vec<f64>> {
        self.calibration().explained(&self.task, of_members, answer)
    }
}
