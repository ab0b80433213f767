//! The scores of a training, and the warnings that they call for.

use super::log::Log;
use super::report::held_out::HeldOut;
use crate::scores::{Scores, finite_mean};
use crate::task::Task;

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

pub(super) fn warn_of_scores(scores: &Scores, baseline: &Scores, held_out: &HeldOut, log: &Log) {
    if scores.nll.zip(baseline.nll).is_some_and(|(of_model, of_baseline)| of_model > of_baseline - 0.01) {
        log.warn("the model does no better than the baseline, which ignores the inputs");
    }
    let losses = held_out.losses_by_uncertainty();
    let (surer, less_sure) = losses.split_at(losses.len() / 2);
    let mean = |losses: &[f64]| finite_mean(losses.iter().copied()).unwrap_or_default();
    if losses.iter().filter(|&&loss| loss > 0.0).count() >= FEWEST_ERRORS && mean(less_sure) < 1.2 * mean(surer) {
        log.warn(
            "abstaining does not lower the error: the model errs about as much where it is sure as where it is not",
        );
    }
}
