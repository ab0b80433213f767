//! The scores of ignoring the inputs, which a model should beat.

use ndarray::{Array1, array};

use super::labels::Labels;
use super::splits::{SCORING_PARTS, SplitPlan};
use crate::scores::Scores;
use crate::task::{Target, Task};

/// Scores these held-out rows. Each scoring part is predicted with the class frequencies, or the mean and variance, of the
/// training rows outside it.
///
/// The commonest class is that of all training rows. Among classes of one size, the commonest outside a part is always the
/// rarest within it, which would put the accuracy below that of a guess.
pub(super) fn baseline_scores(labels: &Labels, plan: &SplitPlan, rows: &[usize]) -> Scores {
    let overall = marginal_distribution(&labels.task, &labels.of_rows(plan.training()));
    let more_likely = |best: usize, class: usize| if overall[class] > overall[best] { class } else { best };
    let commonest = (0..overall.len()).fold(0, more_likely);
    let mut nll_sum = 0.0;
    let mut loss_sum = 0.0;
    for part in 0..SCORING_PARTS {
        let distribution = marginal_distribution(&labels.task, &labels.of_rows(&plan.training_outside(part)));
        for &row in rows.iter().filter(|&&row| plan.scoring_parts[row] == part) {
            let target = labels.targets[row];
            nll_sum += target.nll(distribution.view());
            loss_sum += match target {
                Target::Class(class) => f64::from(class != commonest),
                Target::Value { .. } => target.held_out_loss(distribution.view()),
            };
        }
    }
    let n = rows.len();
    let nll = nll_sum / n as f64;
    let loss = loss_sum / n as f64;
    match labels.task {
        Task::Classify { .. } => Scores { n, accuracy: Some(1.0 - loss), nll: Some(nll), ..Scores::default() },
        Task::Regress { std, .. } => {
            Scores { n, rmse: Some(loss.sqrt() * std), nll: Some(nll + std.ln()), ..Scores::default() }
        }
    }
}

fn marginal_distribution(task: &Task, targets: &[Target]) -> Array1<f64> {
    match task {
        Task::Classify { classes } => {
            // Half a count keeps the probability of an absent class above zero.
            let mut counts = Array1::from_elem(classes.len(), 0.5);
            for class in targets.iter().filter_map(|target| target.class()) {
                counts[class] += 1.0;
            }
            &counts / counts.sum()
        }
        Task::Regress { .. } => {
            let values: Array1<f64> = targets.iter().map(|target| f64::from(target.number())).collect();
            array![values.mean().unwrap_or_default(), values.var(0.0).max(1e-12)]
        }
    }
}
