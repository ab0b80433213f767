//! From the distributions of one predictor to its answers and abstentions, as `Decider::predict` goes.

use fseb_decide::AnyTask;
use fseb_decide::resolved::{Answers, ResolvedBranch, ResolvedRule};
use fseb_error::Result;

use crate::abstention::{Abstention, rarity};
use crate::checks::Checks;
use crate::classes::{self, Choice};
use crate::graph::Value;
use crate::numbers::Estimate;

/// What is known of each row, whichever predictor answers it.
pub(crate) struct Evidence<'g> {
    pub checks: Checks<'g>,
    /// The log-odds of any detector.
    pub novelty: Option<Value<'g>>,
    /// How far the row lies past the last date of training. It is 0 for any other row.
    pub horizon: Value<'g>,
}

pub(crate) struct Predictions<'g> {
    /// The index of the class, or the number.
    pub prediction: Value<'g>,
    /// The probabilities, or the two ends of the interval.
    pub details: Value<'g>,
    pub abstention: Abstention<'g>,
}

/// The answers before a decision.
#[derive(Clone, Copy)]
enum Calibrated<'g> {
    Probabilities(Value<'g>),
    Number(Estimate<'g>),
}

impl<'g> Predictions<'g> {
    pub(crate) fn of(
        branch: &ResolvedBranch,
        task: &AnyTask,
        distributions: Value<'g>,
        evidence: &Evidence<'g>,
    ) -> Result<Self> {
        let horizon = evidence.horizon;
        let is_later = horizon.above(0.0);
        let (answers, ambiguity) = calibrate(branch, task, distributions, horizon)?;
        let mut rank = rarity(ambiguity, branch.doubts.ambiguity);
        if let Some(at_last_date) = branch.later.as_ref().and_then(|later| later.ambiguities) {
            rank = is_later.select(rank.min(rarity(ambiguity, at_last_date)), rank);
        }
        let abstention = Abstention::of(&branch.doubts, rank, evidence.novelty, &evidence.checks);
        let within = Self::decided(&branch.rule, task, answers, abstention);
        let Some(later) = &branch.later else { return Ok(within) };
        let abstention = abstention.declining(horizon.above(later.longest_horizon));
        Ok(within.replacing(is_later, &Self::decided(&later.rule, task, answers, abstention)))
    }

    /// Chooses the answer, and decides anew whether to abstain on a familiar row.
    fn decided(rule: &ResolvedRule, task: &AnyTask, answers: Calibrated<'g>, by_policy: Abstention<'g>) -> Self {
        let (prediction, details, expected_cost, risk) = match answers {
            Calibrated::Probabilities(probabilities) => {
                let Choice { class, expected_cost, risk } = classes::choose(probabilities, task, rule);
                (class, probabilities, expected_cost, risk)
            }
            Calibrated::Number(estimate @ Estimate { mean, lower, upper, .. }) => {
                (mean, mean.graph.join(&[lower, upper]), mean.zeros(), estimate.risk(rule.tolerance))
            }
        };
        let mut if_familiar = match rule.limits {
            Some([most_cost, most_risk]) => expected_cost.above(most_cost) | risk.above(most_risk),
            None => by_policy.abstains,
        };
        if let Some((flagged, _)) = rule.flagging.filter(|_| rule.answers_flagged) {
            if_familiar = if_familiar & !prediction.equals(flagged as f64);
        }
        Self {
            prediction,
            details,
            abstention: Abstention { abstains: by_policy.is_unfamiliar | if_familiar, ..by_policy },
        }
    }

    /// Takes these `rows` from the `other`.
    pub(crate) fn replacing(self, rows: Value<'g>, other: &Self) -> Self {
        Self {
            prediction: rows.select(other.prediction, self.prediction),
            details: rows.select(other.details, self.details),
            abstention: self.abstention.replacing(rows, other.abstention),
        }
    }
}

/// Returns the answers, and their ambiguities. A horizon changes only the first.
fn calibrate<'g>(
    branch: &ResolvedBranch,
    task: &AnyTask,
    distributions: Value<'g>,
    horizon: Value<'g>,
) -> Result<(Calibrated<'g>, Value<'g>)> {
    let later = branch.later.as_ref();
    let estimate = match (&branch.answers, task) {
        (&Answers::Classes(temperature), _) => {
            let factors = branch.rule.factors;
            let within = classes::calibrated(distributions, task, temperature, factors);
            let temperatures = later.map(|later| classes::temperatures(temperature, later, horizon));
            let probabilities =
                temperatures.map_or(within, |each| classes::calibrated(distributions, task, each, factors));
            return Ok((
                Calibrated::Probabilities(probabilities),
                classes::ambiguity(within, task, branch.doubts.rule),
            ));
        }
        (&Answers::Gaussian(gaussian), AnyTask::Regress(task)) => Estimate::of_gaussian(distributions, task, gaussian),
        (Answers::Binned(binned), AnyTask::Regress(task)) if let Some(bins) = &task.bins => {
            Estimate::of_bins(distributions, task, bins, binned)
        }
        _ => return Err(fseb_decide::Error::OtherTask.into()),
    };
    Ok((Calibrated::Number(later.map_or(estimate, |later| estimate.forecast(later, horizon))), estimate.ambiguity))
}
