//! A calibration that has been fitted to held-out examples.

use fseb_metrics::{HeldOutScores, Predictions};
use ndarray::{Array2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::abstention::{Abstention, Doubt};
use super::averaging::{BySubset, as_if_averaged};
use crate::answer::Answer;
use crate::any_task::{AnyCalibrator, AnyTask};
use crate::error::{Error, Result};
use crate::outputs::Uncalibrated;
use crate::policy::Policy;
use crate::prediction::Prediction;
use crate::sampling::resample;
use crate::task::Distributions;
use crate::truth::Truth;
use crate::uncertainty_rule::UncertaintyRule;

/// What turns the outputs of a model into predictions. It is the first part of `calibration.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub(crate) answers: AnyCalibrator,
    #[serde(flatten)]
    pub(crate) abstention: Abstention,
}

impl Calibration {
    /// Fits to the outputs for some examples that the model did not train on, and their truths.
    pub fn fit(
        task: &AnyTask,
        outputs: &Uncalibrated,
        truths: &[impl Into<Truth> + Copy],
        rule: UncertaintyRule,
    ) -> Result<Self> {
        Self::fit_weighted(task, outputs, truths, &vec![1.0; truths.len()], rule)
    }

    /// Fits to examples that each have a weight. The weights count for the answers. The abstain rate is a share of the inputs, however much each weighs.
    pub fn fit_weighted(
        task: &AnyTask,
        outputs: &Uncalibrated,
        truths: &[impl Into<Truth> + Copy],
        weights: &[f64],
        rule: UncertaintyRule,
    ) -> Result<Self> {
        let examples = outputs.checked_rows(task.outputs())?;
        if examples != truths.len() || examples == 0 {
            return Err(Error::Lengths { examples, found: truths.len() });
        }
        let drawn = resample(weights, 1);
        let drawn_truths: Vec<_> = drawn.iter().map(|&index| truths[index].into()).collect();
        let answers = AnyCalibrator::fit(task, &outputs.distributions.select(Axis(0), &drawn), &drawn_truths)?;
        let abstention = Abstention::fit(outputs, &answers.ambiguities(task, &outputs.distributions, rule)?, rule)?;
        Ok(Self { answers, abstention })
    }

    /// Calibrates these outputs, and abstains by the policy alone. A [`Decider`](crate::Decider) adds a decision to that.
    pub fn predict(&self, task: &AnyTask, outputs: &Uncalibrated, policy: &Policy) -> Result<Vec<Prediction>> {
        self.predict_shifted(task, outputs, policy, &[], None)
    }

    /// Predicts where each class has become more common by its factor. Without factors, none has changed.
    /// A model that forecasts has the ambiguities that are ordinary `at_last_date`.
    pub(crate) fn predict_shifted(
        &self,
        task: &AnyTask,
        outputs: &Uncalibrated,
        policy: &Policy,
        factors: &[f64],
        at_last_date: Option<&HeldOutScores>,
    ) -> Result<Vec<Prediction>> {
        policy.check()?;
        if outputs.checked_rows(task.outputs())? == 0 {
            return Ok(Vec::new());
        }
        let threshold = self.abstention.threshold(policy.abstain_rate)?;
        let mut answers = self.answers(task, &outputs.distributions, policy)?;
        answers.iter_mut().for_each(|answer| answer.reweight(factors));
        let ambiguities = match self.temperature().filter(|_| !factors.is_empty()) {
            // The temperature will divide what is added to a logit.
            Some(temperature) => {
                let shift = aview1(factors).ln() * temperature;
                let shifted = Predictions::from_logits((outputs.distributions.ln() + shift).view())?;
                let shifted = shifted.probabilities().mapv(|probability| probability.max(1e-260));
                self.answers.ambiguities(task, &shifted, self.abstention.rule)?
            }
            None => self.ambiguities(task, outputs)?,
        };
        let doubts = self.abstention.doubts(outputs, &ambiguities, at_last_date);

        let mut predictions = Vec::with_capacity(answers.len());
        for (answer, Doubt { uncertainty, cause }) in answers.into_iter().zip(doubts) {
            let reason = || cause.map_or_else(|| self.answers.reason_of_ambiguity(task, &answer), Ok);
            let abstain = (uncertainty > threshold).then(reason).transpose()?;
            predictions.push(Prediction::new(answer, uncertainty, abstain));
        }
        Ok(predictions)
    }

    pub(crate) fn answers(
        &self,
        task: &AnyTask,
        distributions: &Distributions,
        policy: &Policy,
    ) -> Result<Vec<Answer>> {
        self.answers.answers(task, distributions, policy)
    }

    pub(crate) fn ambiguities(&self, task: &AnyTask, outputs: &Uncalibrated) -> Result<Vec<f64>> {
        self.answers.ambiguities(task, &outputs.distributions, self.abstention.rule)
    }

    /// Sets the threshold of abstention for the scores of a whole ensemble, and not for those of held-out rows.
    pub fn allow_for_steadier_scores(&mut self, task: &AnyTask, by_subset: BySubset<Uncalibrated>) -> Result<()> {
        let BySubset { mut held_out, few, many } = by_subset;
        let ambiguities_of = |outputs| self.ambiguities(task, outputs);
        let ambiguities = as_if_averaged(&ambiguities_of(&held_out)?, ambiguities_of(&few)?, ambiguities_of(&many)?);
        if let (Some(novelty), Some(few), Some(many)) = (&mut held_out.novelty, few.novelty, many.novelty) {
            *novelty = as_if_averaged(novelty, few, many);
        }
        self.abstention = Abstention::fit(&held_out, &ambiguities, self.abstention.rule)?;
        Ok(())
    }

    /// Narrows the distributions of a regression whose squared errors on new rows are lower than on the `held_out` rows.
    /// `savings` says by how much for each of those rows, in standardised units. Other tasks stay as they are.
    pub fn narrow(&mut self, task: &AnyTask, held_out: &Distributions, savings: &[f64]) -> Result<()> {
        self.answers.narrow(task, held_out, savings)
    }

    /// Says in words what the held-out examples chose.
    pub fn notes(&self, task: &AnyTask) -> Result<Vec<String>> {
        Ok(self.abstention.notes().into_iter().map(String::from).chain(self.answers.note(task)?).collect())
    }

    /// How it measures the uncertainty.
    pub fn rule(&self) -> UncertaintyRule {
        self.abstention.rule
    }

    /// Whether the distance to the nearest training example counts toward the uncertainty.
    pub fn uses_distances(&self) -> bool {
        self.abstention.distance.is_some()
    }

    /// The temperature of a classifier's averaged log-probabilities.
    pub fn temperature(&self) -> Option<f64> {
        if let AnyCalibrator::Classes(classes) = &self.answers { Some(classes.temperature) } else { None }
    }

    pub(crate) fn explained(&self, task: &AnyTask, of_members: &[Array2<f32>], answer: &Answer) -> Result<Vec<f64>> {
        self.answers.explained(task, of_members, answer)
    }

    pub(crate) fn width_factor(&self, task: &AnyTask) -> Result<f64> {
        self.answers.width_factor(task)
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

    /// Says what this calibration has too few held-out examples to promise.
    pub(crate) fn shortfalls(&self, task: &AnyTask, policy: &Policy) -> Vec<String> {
        let of_coverage = self.answers.shortfall(task, policy).ok().flatten();
        let of_rate = self.abstention.shortfall(policy.abstain_rate);
        let of_rate = of_rate.map(|shortfall| format!("the model may abstain more often than asked: {shortfall}"));
        of_coverage.into_iter().chain(of_rate).collect()
    }
}
