//! The task of a training, and the target of each of its examples.

use super::log::Log;
use crate::task::{Target, Task};
use crate::words::listed;

pub(super) const MAX_CLASSES: usize = 1000;

pub(super) struct Labels {
    pub task: Task,
    pub targets: Vec<Target>,
}

impl Labels {
    /// The targets of these rows.
    pub(super) fn of_rows(&self, rows: &[usize]) -> Vec<Target> {
        rows.iter().map(|&row| self.targets[row]).collect()
    }
}

/// Warns of the classes that have fewer than two of these training targets.
pub(super) fn warn_of_rare_classes(classes: &[String], targets: &[Target], log: &Log) {
    let mut counts = vec![0; classes.len()];
    for class in targets.iter().filter_map(|target| target.class()) {
        counts[class] += 1;
    }
    for (count, amount) in [(0, "no example"), (1, "only one example")] {
        let rare: Vec<_> =
            (0..classes.len()).filter(|&class| counts[class] == count).map(|class| &classes[class]).collect();
        if !rare.is_empty() {
            log.warn(format!("there is {amount} of the class {}, too few to both learn and check it", listed(&rare)));
        }
    }
}
