//! The scores of ignoring the inputs, which a model should beat.

use ndarray::{Array1, array};

use super::labels::Labels;
use super::splits::{SCORING_PARTS, SplitPlan};
use crate::scores::Scores;
use crate::task::{Target, Task};

/// Predicts each scoring part with the class frequencies, or the mean and variance, of the training rows outside it.
pub(super) fn baseline_scores(labels: &Labels, plan: &SplitPlan) -> Scores {
    let mut nll_sum = 0.0;
    let mut loss_sum = 0.0;
    for part in 0..SCORING_PARTS {
        let distribution = marginal_distribution(&labels.task, &labels.of_rows(&plan.training_outside(part)));
        let more_likely =
            |best: usize, class: usize| if distribution[class] > distribution[best] { class } else { best };
        let likeliest = (0..distribution.len()).fold(0, more_likely);
        for &row in plan.held_out.iter().filter(|&&row| plan.scoring_parts[row] == part) {
            let target = labels.targets[row];
            nll_sum += target.nll(distribution.view());
            loss_sum += match target {
                Target::Class(class) => f64::from(class != likeliest),
                Target::Value { .. } => target.held_out_loss(distribution.view()),
            };
        }
    }
    let n = plan.held_out.len();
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
