//! The notes and warnings that the held-out predictions call for.

use fseb_decide::{Decider, HeldOut, Policy, finite_mean};
use fseb_error::Result;
use fseb_message::number;
use fseb_prepare::{Labels, Log, SplitPlan, baseline_scores};

/// With fewer errors than this, nothing can be said of where they fall.
const FEWEST_ERRORS: usize = 20;

/// Says what the calibration chose and cannot promise, and warns of a model that is of little use. One gross outlier could
/// outweigh all other rows, so those have no say in that.
pub(crate) fn warn_of_scores(
    decider: &Decider,
    labels: &Labels,
    plan: &SplitPlan,
    held_out: &HeldOut,
    log: &Log,
) -> Result<()> {
    decider.calibration().notes(decider.task())?.into_iter().for_each(|note| log.note(note));
    decider.shortfalls(&Policy::default()).into_iter().for_each(|shortfall| log.warn(shortfall));

    let mut tally = decider.tally(1);
    let mut losses = Vec::new();
    for (index, _) in plan.held_out.iter().enumerate().filter(|&(_, &row)| !plan.is_outlier(row)) {
        tally.add(&held_out.predictions[index], held_out.truths[index]);
        losses.push((held_out.predictions[index].uncertainty, held_out.likeliest_losses[index]));
    }
    let scores = tally.scores()?;
    if let Some(rmse) = scores.rmse.filter(|_| scores.n < plan.held_out.len()) {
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
