//! Warnings of things in a table that would spoil a model, or make it look better than it is.

use std::collections::HashSet;

use fseb_data::Seed;
use fseb_decide::Scores;
use fseb_decide::{Summary, Target};
use fseb_inputs::Schema;
use fseb_message::{Message, listed, message};
use ndarray::ArrayView2;
use rand::seq::SliceRandom;

use crate::labels::Labels;
use crate::log::Log;
use crate::splits::SplitPlan;

/// A model whose error is at most this share of the baseline's is all but perfect.
const PERFECT: f64 = 0.005;
/// The baseline must make at least this many errors for that to be remarkable.
const FEWEST_ERRORS: f64 = 30.0;

/// Warns of a last row that holds the sums of the others, as a spreadsheet's often does.
pub(crate) fn warn_of_total_row<'a>(mut columns: impl Iterator<Item = &'a [f64]>, lines: &[usize], log: &Log) {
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
/// target. Returns whether there is one.
pub fn warn_of_leaks(schema: &Schema, compact: ArrayView2<f32>, labels: &Labels, plan: &SplitPlan, log: &Log) -> bool {
    let groups = &plan.groups;
    // Each group gives one row, and the rows are shuffled, so that neither copies nor the file's order look like a leak.
    let mut rows: Vec<_> = (0..groups.len()).filter(|&row| groups[row] == row).collect();
    if rows.len() < 50 {
        rows = (0..groups.len()).collect();
    }
    rows.retain(|&row| !plan.is_outlier(row));
    rows.shuffle(&mut Seed::new(0).stream("leaks"));
    rows.truncate(5000);

    let by_chance = roughness(&labels.of_rows(&rows));
    // Even a copy of the target changes once between one class or set of tags and the next.
    let sets_of_tags = HashSet::<_>::from_iter(rows.iter().map(|&row| labels.targets[row].truth().tags())).len();
    let least = labels.task.classes().map_or(sets_of_tags, <[_]>::len) as f64 - 1.0;
    if by_chance <= 4.0 * least {
        return false;
    }
    let mut has_leak = false;
    // A number that follows the time has a trend, which is no leak.
    let may_leak = |index: usize| schema.time != Some(index) || labels.task.names().is_some();
    for (index, feature) in schema.features.iter().enumerate().filter(|&(index, _)| may_leak(index)) {
        let column = compact.column(index);
        let mut sorted = rows.clone();
        sorted.sort_by(|&a, &b| column[a].total_cmp(&column[b]));
        if roughness(&labels.of_rows(&sorted)) - least < 0.05 * by_chance {
            let name = &feature.name;
            let ignoring = Message::setting_with_data("ignore", name);
            log.warn(message![
                "{name} alone nearly determines the target; if it is not known at prediction, leave it out with \
                 ",
                ignoring
            ]);
            has_leak = true;
        }
    }
    has_leak
}

/// Warns of columns that give the target away together, as one column for each class does, or the parts of a sum.
pub fn warn_of_joint_leak(summary: &Summary, log: &Log) {
    let Summary { scores, baseline, linear, importance, .. } = summary;
    let error_of = |scores: &Scores| scores.accuracy.map(|right| 1.0 - right).or(scores.rmse.map(|rmse| rmse * rmse));
    let Some(of_baseline) = error_of(baseline) else { return };
    let least_error =
        [Some(scores), linear.as_ref()].into_iter().flatten().filter_map(error_of).fold(f64::MAX, f64::min);
    // A share of the variance that is left is the square of a share of the error.
    let (most_share, errors) = match baseline.accuracy {
        Some(_) => (PERFECT, of_baseline * scores.n as f64),
        None => (PERFECT * PERFECT, scores.n as f64),
    };
    let Some(&(_, greatest)) = importance.first() else { return };
    if least_error <= most_share * of_baseline && errors >= FEWEST_ERRORS {
        let columns: Vec<_> =
            importance.iter().filter(|(_, growth)| *growth >= greatest / 20.0).map(|(name, _)| name).collect();
        log.warn(message![
            "the scores are all but perfect, so the inputs together nearly determine the target, most of all ",
            listed(&columns),
            "; if any of \
             them is not known at prediction, leave it out with ",
            Message::setting("ignore")
        ]);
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
