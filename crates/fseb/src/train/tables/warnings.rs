//! Warnings of things in a table that would spoil a model, or make it look better than it is.

use fseb_data::Seed;
use ndarray::ArrayView2;
use rand::seq::SliceRandom;

use crate::inputs::table::schema::Schema;
use crate::task::{Target, Task};
use crate::train::labels::Labels;
use crate::train::log::Log;

/// Warns of a least or greatest value that repeats and stands apart, as a mark of missing values does.
pub(super) fn warn_of_missing_marks(column: &str, sorted: &[f64], log: &Log) {
    let runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();
    if runs.len() < 6 {
        return;
    }
    let lowest = runs[0];
    let highest = runs[runs.len() - 1];
    for (run, others) in [(lowest, &sorted[lowest.len()..]), (highest, &sorted[..sorted.len() - highest.len()])] {
        let mark = run[0];
        let spread = ndarray::aview1(others).std(0.0);
        let gap = (others[0] - mark).max(mark - others[others.len() - 1]);
        let is_frequent = run.len() >= 3 && 200 * run.len() >= sorted.len();
        let is_only_negative = mark < 0.0 && others[0] >= 0.0 && is_frequent && (mark == -1.0 || gap > spread / 10.0);
        let stands_apart = is_frequent && gap > 4.0 * spread || run.len() >= 2 && gap > 20.0 * spread;
        if mark != 0.0 && (is_only_negative || stands_apart) {
            let share = 100.0 * run.len() as f64 / sorted.len() as f64;
            let declaration = log.wording.with_value("missing", &mark.to_string());
            log.warn(format!(
                "{column} is {mark} in {share:.1}% of rows, far from its other values; if that marks a missing value, \
                 pass {declaration}"
            ));
        }
    }
}

/// Warns of a last row that holds the sums of the others, as a spreadsheet's often does.
pub(super) fn warn_of_total_row<'a>(mut columns: impl Iterator<Item = &'a [f64]>, lines: &[usize], log: &Log) {
    if let Some(line) = lines.last()
        && columns.any(ends_with_its_sum)
    {
        log.warn(format!("line {line} holds the sum of the rows above it, and is trained on as a row; remove it"));
    }
}

fn ends_with_its_sum(column: &[f64]) -> bool {
    let Some((last, others)) = column.split_last() else { return false };
    let finite = || others.iter().filter(|value| value.is_finite());
    let sum: f64 = finite().sum();
    let largest = finite().fold(0.0, |largest, value| value.abs().max(largest));
    (last - sum).abs() <= 1e-3 * sum.abs() && last.abs() > 2.0 * largest
}

/// Warns of a column that gives the target away. In the order of such a column, neighbouring rows have nearly the same
/// target.
pub(super) fn warn_of_leaks(schema: &Schema, compact: ArrayView2<f32>, labels: &Labels, groups: &[usize], log: &Log) {
    // Each group gives one row, and the rows are shuffled, so that neither copies nor the file's order look like a leak.
    let mut rows: Vec<_> = (0..groups.len()).filter(|&row| groups[row] == row).collect();
    if rows.len() < 50 {
        rows = (0..groups.len()).collect();
    }
    rows.shuffle(&mut Seed::new(0).stream("leaks"));
    rows.truncate(5000);

    let by_chance = roughness(&labels.of_rows(&rows));
    // Even a copy of the target changes once between one class and the next.
    let least = match &labels.task {
        Task::Classify { classes } => classes.len() as f64 - 1.0,
        Task::Regress { .. } => 0.0,
    };
    if by_chance <= 4.0 * least {
        return;
    }
    for (feature, column) in schema.features.iter().zip(compact.columns()) {
        let mut sorted = rows.clone();
        sorted.sort_by(|&a, &b| column[a].total_cmp(&column[b]));
        if roughness(&labels.of_rows(&sorted)) - least < 0.05 * by_chance {
            let name = &feature.name;
            let ignoring = log.wording.with_data("ignore", name);
            log.warn(format!(
                "{name} alone nearly determines the target; if it is not known at prediction, leave it out with \
                 {ignoring}"
            ));
        }
    }
}

/// Counts the changes of class from each target to the next, or sums the squared changes of value.
fn roughness(targets: &[Target]) -> f64 {
    let change = |pair: &[Target; 2]| match *pair {
        [first @ Target::Value { .. }, second] => f64::from(first.number() - second.number()).powi(2),
        [first, second] => f64::from(first != second),
    };
    targets.array_windows().map(change).sum()
}
