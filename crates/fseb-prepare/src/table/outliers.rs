//! Gross outliers, such as a mistyped cell. One of them would set the scale of its column, and so spoil the model.
//!
//! A long tail thins out evenly: the ratios between its greatest values are alike. An outlier stands behind a gap that
//! those ratios cannot explain.

use fseb_message::{Message, counted, message};
use fseb_table::Values;

use super::columns::TableColumns;
use crate::log::Log;
use crate::splits::{MIN_EXAMPLES, SplitPlan};

/// More values than this at one end of a column are a group of their own, and no slips of the pen.
const MOST_OUTLIERS: usize = 10;
/// The weight of a tail is estimated from this many values.
const TAIL_VALUES: usize = 20;
/// An outlier is at least this many times as far from the median as the next value.
const LEAST_RATIO: f64 = 6.0;
/// With fewer distinct values than this, the weight of a tail is unknown, and one of the next two ratios applies.
const LEAST_TAIL_VALUES: usize = 5;
/// The column has a few levels, such as terms of 1, 2 and 12 months.
const LEAST_RATIO_OF_LEVELS: f64 = 20.0;
/// Hardly any value of the column differs from the median.
const LEAST_RATIO_IF_SPARSE: f64 = 1000.0;
/// A tail of Pareto's kind has a gap of this many times its index about once in a thousand samples.
const TAIL_INDICES: f64 = 7.0;

/// Names the gross outliers of the inputs and the target in warnings, and returns the rows that are not to be trained on.
pub(crate) fn rows_with_outliers(columns: &TableColumns, plan: &SplitPlan, log: &Log) -> Vec<usize> {
    let target = &columns.target;
    let mut numbers = Vec::new();
    for input in columns.inputs.iter().filter(|input| !input.is_date) {
        if let Values::Numbers(values) = input.series.values() {
            numbers.push((input.series.name(), values));
        }
    }
    if target.classes.is_none() {
        numbers.push((&target.name, &target.truths));
    }

    let training_rows = columns.validation_start.unwrap_or(columns.rows());
    let mut is_kept = vec![true; columns.rows()];
    for (name, values) in numbers {
        let rows = outliers_under(plan, values);
        if rows.is_empty() {
            continue;
        }
        let cell = |&row: &usize| {
            let file = if row < training_rows { "" } else { " of the validation file" };
            format!("{} on line {}{file}", values[row], columns.lines[row])
        };
        let cells: Vec<_> = rows.iter().map(cell).collect();
        log.warn(format!("{name} is {}, far beyond all its other values", cells.join(", and ")));
        if target.classes.is_none() || !are_most_of_a_class(&rows, &target.truths) {
            rows.into_iter().for_each(|row| is_kept[row] = false);
        }
    }
    let left_out: Vec<_> = (0..columns.rows()).filter(|&row| !is_kept[row]).collect();
    let truths: Vec<_> = plan.training().iter().filter(|&&row| is_kept[row]).map(|&row| target.truths[row]).collect();
    let kept_held_out = plan.held_out.iter().filter(|&&row| is_kept[row]).count();
    let leaves_enough = truths.len() >= MIN_EXAMPLES.max(4 * (plan.training().len() - truths.len()))
        && truths.iter().any(|&truth| truth != truths[0])
        && 2 * kept_held_out > plan.held_out.len();
    if left_out.is_empty() || !leaves_enough {
        return Vec::new();
    }
    let keep = Message::setting("keep_outliers");
    log.warn(message![
        "left out ",
        counted(left_out.len(), "row"),
        " with such an outlier from training, but not from the held-out scores; if the values are right, pass ",
        keep
    ]);
    left_out
}

/// The outliers of a column. What is held out has no say in which rows are trained on.
fn outliers_under(plan: &SplitPlan, values: &[f64]) -> Vec<usize> {
    let mut rows = outliers(values);
    if !plan.is_cross_validated() {
        let training = plan.training();
        rows.retain(|row| training.binary_search(row).is_err());
        let of_training: Vec<_> = training.iter().map(|&row| values[row]).collect();
        rows.extend(outliers(&of_training).into_iter().map(|index| training[index]));
        rows.sort_unstable();
    }
    rows
}

/// Whether these rows are at least half of some class. Their values are then what marks that class, as large sums do fraud.
fn are_most_of_a_class(rows: &[usize], classes: &[f64]) -> bool {
    rows.iter().any(|&row| {
        let among_rows = rows.iter().filter(|&&other| classes[other] == classes[row]).count();
        2 * among_rows >= classes.iter().filter(|&&class| class == classes[row]).count()
    })
}

/// The rows whose values are gross outliers, in order.
fn outliers(values: &[f64]) -> Vec<usize> {
    let mut finite: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
    let count = finite.len();
    if count < MIN_EXAMPLES {
        return Vec::new();
    }
    let (_, &mut median, _) = finite.select_nth_unstable_by(count / 2, f64::total_cmp);
    let mut distances: Vec<_> = finite.iter().map(|value| (value - median).abs()).filter(|&gap| gap > 0.0).collect();
    let wanted = MOST_OUTLIERS + TAIL_VALUES + 1;
    if distances.len() > wanted {
        distances.select_nth_unstable_by(wanted, |a, b| b.total_cmp(a));
        distances.truncate(wanted);
    }
    distances.sort_by(|a, b| b.total_cmp(a));

    let most = (count / 20).clamp(2, MOST_OUTLIERS);
    let Some(outliers) = (1..=most).rev().find(|&outliers| is_behind_a_gap(&distances, outliers)) else {
        return Vec::new();
    };
    let is_outlier = |value: f64| value.is_finite() && (value - median).abs() >= distances[outliers - 1];
    (0..values.len()).filter(|&row| is_outlier(values[row])).collect()
}

/// Whether this many of the greatest distances from the median stand apart from the rest.
fn is_behind_a_gap(distances: &[f64], count: usize) -> bool {
    let tail = distances.get(count..).unwrap_or_default();
    let tail = &tail[..tail.len().min(TAIL_VALUES)];
    let (Some(next), Some(last)) = (tail.first(), tail.last()) else { return false };
    let ratio = distances[count - 1] / next;
    if tail.chunk_by(|a, b| a == b).count() < LEAST_TAIL_VALUES {
        let is_sparse = tail.len() < LEAST_TAIL_VALUES;
        return ratio > if is_sparse { LEAST_RATIO_IF_SPARSE } else { LEAST_RATIO_OF_LEVELS };
    }
    // This is Hill's estimate of how long the tail is.
    let tail_index = tail.iter().map(|distance| (distance / last).ln()).sum::<f64>() / (tail.len() - 1) as f64;
    ratio.ln() > LEAST_RATIO.ln().max(TAIL_INDICES * tail_index)
}

#[cfg(test)]
mod tests {
    use fseb_data::Seed;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;

    fn sample(seed: u64, of_normal: fn(f64) -> f64) -> Vec<f64> {
        let mut stream = Seed::new(seed).stream("values");
        (0..400).map(|_| of_normal(stream.sample(StandardNormal))).collect()
    }

    #[test]
    fn slips_of_any_size_and_sign_are_found_together() {
        let mut values = sample(0, |normal| 50.0 + 10.0 * normal);
        for (row, slip) in [(7, 999_999.0), (90, 530.0), (200, -9999.0), (300, f64::NAN), (301, f64::INFINITY)] {
            values[row] = slip;
        }
        assert_eq!(outliers(&values), [7, 90, 200]);
    }

    #[test]
    fn a_slip_is_found_in_a_rare_flag_and_a_long_term_is_none() {
        let with_end = |usual: fn(usize) -> f64, end: &[f64]| [&(0..200).map(usual).collect::<Vec<_>>(), end].concat();
        assert_eq!(outliers(&with_end(|_| 0.0, &[1.0, 1.0, 999_999.0])), [202]);
        assert!(outliers(&with_end(|row| (1 + row % 2) as f64, &[12.0; 5])).is_empty());
    }

    #[test]
    fn a_long_tail_and_a_rare_value_are_no_outliers() {
        let shapes: [fn(f64) -> f64; 3] =
            [|normal| (2.0 * normal).exp(), |normal| f64::from(normal > 2.4), |normal| (normal - 1.5).max(0.0).powi(3)];
        for shape in shapes {
            let false_alarms = (0..200).filter(|&seed| !outliers(&sample(seed, shape)).is_empty()).count();
            assert!(false_alarms <= 1, "{false_alarms}");
        }
    }
}
