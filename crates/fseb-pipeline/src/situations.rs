//! Calibrating and scoring a model for new keys and for later dates.

use fseb_decide::{
    Branch, Calibrated, Calibration, CrossFit, Decider, Example, Forecasts, HeldOut, InputRecord, Later, NewKeys,
    Policy, Record, Scores, UncertaintyRule,
};
use fseb_error::Result;
use fseb_message::{Message, message, number, percent};
use fseb_metrics::Sampled;
use fseb_prepare::{Labels, Log, SplitPlan, count_groups};

use crate::input_kind::{NewKeyOutputs, Situations};

/// The held-out predictions of the situations that have a calibration of their own.
#[derive(Default)]
pub(crate) struct HeldOutSituations {
    later: Option<HeldOut>,
    new_keys: Option<HeldOut>,
    new_keys_later: Option<HeldOut>,
    group_column: Option<String>,
    is_unseen_category: bool,
}

/// The group and the weight of each held-out row.
pub(crate) fn sampling_of(plan: &SplitPlan) -> Vec<Sampled> {
    plan.held_out.iter().map(|&row| Sampled { group: plan.groups[row], weight: plan.weight(row) }).collect()
}

impl HeldOutSituations {
    /// Adds the calibration of each situation to that of the usual rows.
    pub(crate) fn calibrate(
        situations: Situations,
        labels: &Labels,
        rule: UncertaintyRule,
        calibrated: &mut Calibrated,
    ) -> Result<Self> {
        let fit_later = |calibration: &Calibration, forecasts: Option<Forecasts>| -> Result<_> {
            let fitted = forecasts.map(|forecasts| Later::fit(&labels.task, calibration, &forecasts)).transpose()?;
            Ok(fitted.map_or((None, None), |(later, held_out)| (Some(later), held_out)))
        };
        let mut held_out = Self::default();
        (calibrated.usual.later, held_out.later) = fit_later(&calibrated.usual.calibration, situations.forecasts)?;
        let Some(NewKeyOutputs { key, group_column, is_unseen_category, plan, outputs, forecasts }) =
            situations.new_keys
        else {
            return Ok(held_out);
        };

        let held_out_labels = labels.of_held_out(&plan.held_out, plan);
        let fit = CrossFit::new(&labels.task, &outputs, &held_out_labels, rule)?;
        let truths: Vec<_> = held_out_labels.iter().map(|label| label.truth).collect();
        let of_new = HeldOut::new(fit.predict(&outputs, &held_out_labels, &Policy::default())?, truths);
        let examples = (1..=plan.held_out.len()).map(Example::Row).collect();
        let record = Record::new(examples, &of_new, InputRecord::default())?.with_sampling(&sampling_of(plan));
        let (later, new_keys_later) = fit_later(&fit.of_model, forecasts)?;

        let groups = count_groups(&Vec::from_iter(plan.held_out.iter().map(|&row| plan.groups[row])));
        let branch = Branch { calibration: fit.of_model, record: Some(record), later };
        calibrated.new_keys = Some(NewKeys { key, groups, branch });
        let group_column = group_column.map(String::from);
        Ok(Self { new_keys: Some(of_new), new_keys_later, group_column, is_unseen_category, ..held_out })
    }

    /// Scores each situation under the decision, and says how it compares with the `usual` rows.
    pub(crate) fn score(self, decider: &Decider, usual: &Scores, log: &Log) -> Result<Vec<(String, Scores)>> {
        let Calibrated { usual: branch, new_keys, .. } = decider.calibrated();
        let scores_of = |has_new_key, is_later, held_out| -> Result<Scores> {
            let scores = decider.score_situation(has_new_key, is_later, held_out)?;
            // No held-out row shows how often the final networks and detectors will doubt such a row. A bound sets that itself.
            Ok(if decider.decision().replaces_rate() { scores } else { without_abstentions(scores) })
        };
        let mut all = Vec::new();
        if let Some(later) = &branch.later {
            log.note(later.note());
        }
        if let Some(held_out) = self.later {
            let name = if new_keys.is_some() { "known, later" } else { "later dates" };
            all.push((name.to_owned(), scores_of(false, true, held_out)?));
        }
        let Some((new_keys, held_out)) = new_keys.as_ref().zip(self.new_keys) else { return Ok(all) };

        let key = &new_keys.key;
        let mut situations = vec![(format!("new {key}"), false, held_out)];
        situations.extend(self.new_keys_later.map(|held_out| ("new, later".to_owned(), true, held_out)));
        for (name, is_later, held_out) in situations {
            let mut scores = scores_of(true, is_later, held_out)?;
            if !new_keys.is_tested() || self.is_unseen_category {
                scores = without_abstentions(scores);
                scores.abstain_rate = Some(1.0);
            }
            if !is_later {
                log.warn(describe_key(new_keys, usual, &scores, self.group_column.as_deref(), self.is_unseen_category));
            }
            all.push((name, scores));
        }
        Ok(all)
    }
}

fn without_abstentions(mut scores: Scores) -> Scores {
    [scores.abstain_rate, scores.answered_accuracy, scores.answered_rmse, scores.answered_miss_rate] = [None; 4];
    scores.answered_micro_f1 = None;
    scores
}

fn describe_key(
    new_keys: &NewKeys,
    known: &Scores,
    new: &Scores,
    group_column: Option<&str>,
    is_unseen_category: bool,
) -> Message {
    let NewKeys { key, groups, .. } = new_keys;
    let (score, [known, new]) = match known.accuracy.zip(new.accuracy) {
        Some((known, new)) => ("accuracy", [known, new].map(percent)),
        None => ("root mean squared error", [known.rmse, new.rmse].map(|error| number(error.unwrap_or_default()))),
    };
    let treatment = match new_keys.is_tested() {
        true if is_unseen_category => "The model abstains on a new one, as an unseen category".into(),
        true => "A row with a new one gets networks and a calibration of its own".into(),
        false => format!("Only {groups} could be tested, so the model abstains on a row with a new one"),
    };
    let advice = match group_column {
        Some(column) => message![Message::setting_with_data("group", column), " trains for new groups alone"],
        None => {
            message!["given a column that names the groups, ", Message::setting("group"), " trains for new ones alone"]
        }
    };
    message![
        "the rows fall into groups by {key}: the {score} is {known} for a known {key}, and {new} for a new one. {treatment} (",
        advice,
        ")"
    ]
}
