//! The task of a training, and the target of each of its examples.

use fseb_decide::{AnyTask, HeldOutLabel, Target};
use fseb_message::listed;

use crate::log::Log;
use crate::splits::SplitPlan;

/// A model has at most this many classes.
pub const MAX_CLASSES: usize = 1000;

/// What is to be predicted, and the true answers.
pub struct Labels {
    /// What is to be predicted.
    pub task: AnyTask,
    /// The target of each example.
    pub targets: Vec<Target>,
}

impl Labels {
    /// What a calibration needs to know of these held-out rows.
    pub fn of_held_out(&self, rows: &[usize], plan: &SplitPlan) -> Vec<HeldOutLabel> {
        let label = |&row: &usize| HeldOutLabel {
            truth: self.targets[row].truth(),
            part: plan.scoring_parts[row],
            is_outlier: plan.is_outlier(row),
            weight: plan.weight(row),
        };
        rows.iter().map(label).collect()
    }

    /// The targets of these rows.
    pub fn of_rows(&self, rows: &[usize]) -> Vec<Target> {
        rows.iter().map(|&row| self.targets[row]).collect()
    }
}

/// Warns of the classes that have fewer than two of these training targets.
pub fn warn_of_rare_classes(classes: &[String], targets: &[Target], log: &Log) {
    let mut counts = vec![0; classes.len()];
    for class in targets.iter().filter_map(|target| target.class()) {
        counts[class] += 1;
    }
    let too_few = "too few to both learn and check it";
    for (count, amount, outcome) in [(0, "no example", "so it cannot be learned"), (1, "only one example", too_few)] {
        let rare: Vec<_> =
            (0..classes.len()).filter(|&class| counts[class] == count).map(|class| &classes[class]).collect();
        if !rare.is_empty() {
            log.warn(format!("there is {amount} of the class {}, {outcome}", listed(&rare)));
        }
    }
}
