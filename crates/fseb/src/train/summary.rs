//! The scores of a training, and the warnings that they call for.

use super::baseline::baseline_scores;
use super::labels::Labels;
use super::log::Log;
use super::report::held_out::HeldOut;
use super::splits::SplitPlan;
use crate::decision::rule::Rule;
use crate::error::Result;
use crate::score_tally::ScoreTally;
use crate::scores::{Scores, finite_mean};
use crate::task::Task;
use crate::words::number;

/// With fewer errors than this, nothing can be said of where they fall.
const FEWEST_ERRORS: usize = 20;

/// The accuracy or the RMSE that these losses make.
pub(super) fn scores_of_losses(task: &Task, losses: &[f64]) -> Scores {
    let mean = finite_mean(losses.iter().copied());
    match task {
        Task::Classify { .. } => {
            Scores { n: losses.len(), accuracy: mean.map(|wrong| 1.0 - wrong), ..Scores::default() }
        }
        Task::Regress { .. } => Scores { n: losses.len(), rmse: mean.map(f64::sqrt), ..Scores::default() },
    }
}

/// Warns of a model that is of little use. One gross outlier could outweigh all other rows, so those have no say here.
pub(super) fn warn_of_scores(labels: &Labels, plan: &SplitPlan, held_out: &HeldOut, log: &Log) -> Result<()> {
    let rule = Rule::default();
    let mut tally = ScoreTally::new(&rule, 1);
    let mut losses = Vec::new();
    for (index, _) in held_out.rows.iter().enumerate().filter(|&(_, &row)| !plan.is_outlier(row)) {
        tally.add(&held_out.predictions[index], held_out.truths[index]);
        losses.push((held_out.predictions[index].uncertainty, held_out.likeliest_losses[index]));
    }
    let scores = tally.scores()?;
    if let Some(rmse) = scores.rmse.filter(|_| scores.n < held_out.rows.len()) {
        log.note(format!("without the rows that have an outlier, the root mean squared error is {}", number(rmse)));
    }
    let baseline = baseline_scores(labels, plan, &plan.ordinary(&plan.held_out));
    if scores.nll.zip(baseline.nll).is_some_and(|(of_model, of_baseline)| of_model > of_baseline - 0.01) {
        log.warn("the model does no better than the baseline, which ignores the inputs");
    }
    losses.sort_by(|a, b| a.0.total_cmp(&b.0));
    let losses: Vec<_> = losses.into_iter().map(|(_, loss)| loss).collect();
    let (surer, less_sure) = losses.split_at(losses.len() / 2);
    let mean = |losses: &[f64]| finite_mean(losses.iter().copied()).unwrap_or_default();
    if losses.iter().filter(|&&loss| loss > 0.0).count() >= FEWEST_ERRORS && mean(less_sure) < 1.2 * mean(surer) {
        log.warn(
            "abstaining does not lower the error: the model errs about as much where it is sure as where it is not",
        );
    }
    Ok(())
}
