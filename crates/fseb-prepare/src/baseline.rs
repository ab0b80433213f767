//! The scores of ignoring the inputs, which a model should beat.

use fseb_decide::Scores;
use fseb_decide::{BaselinePart, SCORING_PARTS};

use crate::labels::Labels;
use crate::splits::SplitPlan;

/// Scores these held-out rows. Each scoring part is predicted from the targets of the training rows outside it.
pub fn baseline_scores(labels: &Labels, plan: &SplitPlan, rows: &[usize]) -> Scores {
    let by_weight = plan.by_weight(rows);
    let of_part = |part: usize| {
        let held_out: Vec<_> = by_weight.iter().copied().filter(|&row| plan.scoring_parts[row] == part).collect();
        let training = plan.by_weight(&plan.training_outside(part));
        BaselinePart { training: labels.of_rows(&training), held_out: labels.of_rows(&held_out) }
    };
    let parts: Vec<_> = (0..SCORING_PARTS).map(of_part).collect();
    let mut scores = labels.task.baseline(&labels.of_rows(&plan.by_weight(plan.training())), &parts);
    scores.n = rows.len();
    scores
}
