//! Warnings of what would make a model look better than it is.

use fseb_data::Seed;
use ndarray::ArrayView2;
use rand::seq::SliceRandom;

use crate::tables::Schema;
use crate::task::Task;
use crate::train::session::Session;

/// Warns of a least or greatest value that repeats and stands apart, as a mark of missing values does.
pub(super) fn warn_of_marks(session: &Session, name: &str, sorted: &[f64]) {
    let runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();
    if runs.len() < 6 {
        return;
    }
    let (first, last) = (runs[0], runs[runs.len() - 1]);
    for (run, rest) in [(first, &sorted[first.len()..]), (last, &sorted[..sorted.len() - last.len()])] {
        let (mark, spread) = (run[0], ndarray::aview1(rest).std(0.0));
        let gap = (rest[0] - mark).max(mark - rest[rest.len() - 1]);
        let frequent = run.len() >= 3 && 200 * run.len() >= sorted.len();
        let only_negative = mark < 0.0 && rest[0] >= 0.0 && frequent && (mark == -1.0 || gap > spread / 10.0);
        let apart = frequent && gap > 4.0 * spread || run.len() >= 2 && gap > 20.0 * spread;
        if mark != 0.0 && (only_negative || apart) {
            let share = 100.0 * run.len() as f64 / sorted.len() as f64;
            session.warn(format!("{name} is {mark} in {share:.1}% of rows, far from its other values; if that marks a missing value, pass --missing {mark}"));
        }
    }
}

/// Warns of a last row that holds the sums of the others, as a spreadsheet's does.
pub(super) fn warn_of_sums<'a>(session: &Session, columns: impl Iterator<Item = &'a [f64]>, lines: &[usize]) {
    let is_sum = |column: &&[f64]| {
        let Some((last, others)) = column.split_last() else { return false };
        let (sum, largest) = others
            .iter()
            .filter(|value| value.is_finite())
            .fold((0.0, 0.0), |(sum, largest), value| (sum + value, value.abs().max(largest)));
        (last - sum).abs() <= 1e-3 * sum.abs() && last.abs() > 2.0 * largest
    };
    if let (Some(_), Some(line)) = (columns.into_iter().find(is_sum), lines.last()) {
        session.warn(format!("line {line} holds the sum of the rows above it, and is trained on as a row; remove it"));
    }
}

/// Warns of a column in whose order neighbouring rows have nearly the same target.
pub(super) fn warn_of_leaks(
    session: &Session,
    schema: &Schema,
    compact: ArrayView2<f32>,
    (task, targets): (&Task, &[f32]),
    units: &[usize],
) {
    // One row of each unit, and shuffled, so that neither copies nor the file's order look like a pattern.
    let mut rows = Vec::from_iter((0..units.len()).filter(|&row| units[row] == row));
    if rows.len() < 50 {
        rows = (0..units.len()).collect();
    }
    rows.shuffle(&mut Seed::new(0).stream("leaks"));
    rows.truncate(5000);
    let roughness = |rows: &[usize]| -> f64 {
        let gaps = rows.array_windows().map(|&[a, b]| f64::from(targets[a] - targets[b]));
        gaps.map(|gap| if let Task::Classify { .. } = task { f64::from(gap != 0.0) } else { gap * gap }).sum()
    };
    // Even a copy of the target changes once between one class and the next.
    let (by_chance, least) =
        (roughness(&rows), if let Task::Classify { classes } = task { classes.len() as f64 - 1.0 } else { 0.0 });
    for (feature, column) in schema.features.iter().zip(compact.columns()).filter(|_| by_chance > 4.0 * least) {
        let mut sorted = rows.clone();
        sorted.sort_by(|&a, &b| column[a].total_cmp(&column[b]));
        if roughness(&sorted) - least < 0.05 * by_chance {
            let name = &feature.name;
            session.warn(format!("{name} alone nearly determines the target; if it is not known at prediction, leave it out with --ignore {name:?}"));
        }
    }
}
