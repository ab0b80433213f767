//! Numbers such as 999 or −1, which may mark a missing value though nobody declared that.

use fseb_error::Result;
use fseb_message::{Message, counted, message};

use super::columns::TableColumns;
use super::spellings::rows_differ;
use crate::log::Log;
use crate::splits::MIN_EXAMPLES;

/// Surveys have up to this many marks in a row, such as 997, 998 and 999 for three reasons to give no answer.
const MOST_MARKS: usize = 4;
/// With fewer other values than this, nothing stands apart from them.
const FEWEST_OTHERS: usize = 5;
/// An input foretells a value of the target if it tells that value's rows from the others by at least this share.
const LEAST_GAP: f64 = 0.7;

/// A least or greatest value that repeats, and stands apart from the others.
#[derive(Debug, PartialEq)]
struct Mark {
    value: f64,
    rows: usize,
    /// Whether it is also spelt as marks are, so that it can hardly be a measurement.
    is_plain: bool,
}

/// Warns of each number of an input that may be a mark.
pub(crate) fn warn_of_missing_marks(column: &str, sorted: &[f64], log: &Log) {
    marks_in(sorted).iter().for_each(|mark| warn_of(column, mark, sorted.len(), log));
}

fn warn_of(column: &str, Mark { value, rows, .. }: &Mark, all_rows: usize, log: &Log) {
    let share = 100.0 * *rows as f64 / all_rows as f64;
    let declaration = Message::setting_with_value("missing", &value.to_string());
    log.warn(message![
        "{column} is {value} in {share:.1}% of rows, far from its other values; if that marks a missing value, pass \
         ",
        declaration
    ]);
}

/// Leaves out the rows of a regression whose target is plainly a mark, unless `keeps_all`, and warns of any other that may
/// be one.
pub(crate) fn without_marked_targets(mut columns: TableColumns, keeps_all: bool, log: &Log) -> Result<TableColumns> {
    let target = &mut columns.target;
    if target.classes.is_some() {
        return Ok(columns);
    }
    let mut sorted = target.truths.clone();
    sorted.sort_by(f64::total_cmp);
    let marks = marks_in(&sorted);
    let marked_rows: usize = marks.iter().map(|mark| mark.rows).sum();
    let leaves_enough = sorted.len() - marked_rows >= MIN_EXAMPLES.max(marked_rows);
    // A value that an input foretells, such as the price of the dearest plan, may well be real.
    let is_foretold = |mark: &Mark| {
        let (marked, others): (Vec<_>, Vec<_>) = (0..sorted.len()).partition(|&row| target.truths[row] == mark.value);
        let mut inputs = columns.inputs.iter().map(|input| input.series.values());
        inputs.any(|values| rows_differ(values, [&marked, &others], columns.inputs.len(), LEAST_GAP))
    };
    let (plain, doubtful): (Vec<_>, Vec<_>) =
        marks.iter().partition(|mark| mark.is_plain && leaves_enough && !keeps_all && !is_foretold(mark));
    doubtful.iter().for_each(|mark| warn_of(&target.name, mark, sorted.len(), log));
    if plain.is_empty() {
        return Ok(columns);
    }

    target.marks = plain.iter().map(|mark| mark.value).collect();
    let described: Vec<_> =
        plain.iter().map(|mark| format!("{} in {}", mark.value, counted(mark.rows, "row"))).collect();
    log.warn(message![
        target.name.as_str(),
        " is ",
        described.join(" and "),
        ", far from its other values; that is taken to mark a missing target, and those rows are left out (",
        Message::setting("keep_outliers"),
        " \
         overrules this)"
    ]);
    let kept: Vec<_> = (0..sorted.len()).filter(|&row| !target.marks.contains(&target.truths[row])).collect();
    columns.select(&kept)
}

/// Finds the marks among values in rising order. Those at one end may hide others, so it looks again after each find.
fn marks_in(mut sorted: &[f64]) -> Vec<Mark> {
    let mut marks = Vec::new();
    while marks.len() < 2 * MOST_MARKS {
        let runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();
        let rows_of = |runs: &[&[f64]]| runs.iter().map(|run| run.len()).sum::<usize>();
        let counts = 1..=MOST_MARKS.min(runs.len().saturating_sub(FEWEST_OTHERS));
        let mut candidates = counts.flat_map(|count| {
            let lowest = &runs[..count];
            let highest = &runs[runs.len() - count..];
            [(lowest, &sorted[rows_of(lowest)..]), (highest, &sorted[..sorted.len() - rows_of(highest)])]
        });
        let Some((found, others)) = candidates.find_map(|(ends, others)| Some((as_marks(ends, others)?, others)))
        else {
            break;
        };
        marks.extend(found);
        sorted = others;
    }
    marks
}

/// Takes runs of equal values at one end of a column for marks, if they stand apart from the `others`.
fn as_marks(runs: &[&[f64]], others: &[f64]) -> Option<Vec<Mark>> {
    let values = || runs.iter().map(|run| run[0]);
    let rows: usize = runs.iter().map(|run| run.len()).sum();
    let spread = ndarray::aview1(others).std(0.0);
    let gap = values().map(|value| (others[0] - value).max(value - others[others.len() - 1])).fold(f64::MAX, f64::min);
    let is_frequent = rows >= 3 * runs.len() && 200 * rows >= rows + others.len();
    let stands_apart = is_frequent && gap > 4.0 * spread || rows >= 2 * runs.len() && gap > 20.0 * spread;
    let are_only_negatives = values().all(|value| value < 0.0) && others[0] >= 0.0 && is_frequent;
    let is_odd = stands_apart || are_only_negatives && (values().any(|value| value == -1.0) || gap > spread / 10.0);
    let could_be_mark = |value: f64| is_spelt_as_mark(value) || value < 0.0 && value.fract() == 0.0;
    if !is_odd || values().any(|value| value == 0.0) || runs.len() > 1 && !values().all(could_be_mark) {
        return None;
    }
    let is_plain = |value| is_spelt_as_mark(value) || stands_apart && could_be_mark(value);
    Some(runs.iter().map(|run| Mark { value: run[0], rows: run.len(), is_plain: is_plain(run[0]) }).collect())
}

/// Whether a number is like 99, 998, 888 or −999.9.
fn is_spelt_as_mark(value: f64) -> bool {
    let digits = value.abs().to_string().replace('.', "");
    let [first @ b'7'..=b'9', middle @ .., last] = digits.as_bytes() else { return false };
    value.abs() > 10.0
        && middle.iter().all(|digit| digit == first)
        && (last == first || *first == b'9' && *last >= b'5')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(ends: &[(f64, usize)]) -> Vec<(f64, bool)> {
        let mut values: Vec<_> = (0..200).map(|row| 30.0 + f64::from(row) / 5.0).collect();
        values.extend(ends.iter().flat_map(|&(value, rows)| vec![value; rows]));
        values.sort_by(f64::total_cmp);
        let mut marks: Vec<_> = marks_in(&values).iter().map(|mark| (mark.value, mark.is_plain)).collect();
        marks.sort_by(|a, b| a.0.total_cmp(&b.0));
        marks
    }

    #[test]
    fn several_marks_are_found_at_both_ends_and_a_cap_is_only_doubted() {
        assert_eq!(found(&[(998.0, 9), (999.0, 12)]), [(998.0, true), (999.0, true)]);
        assert_eq!(found(&[(-99.0, 5), (888.0, 4), (9999.0, 6)]), [(-99.0, true), (888.0, true), (9999.0, true)]);
        assert_eq!(found(&[(-2.0, 5), (-1.0, 5)]), [(-2.0, false), (-1.0, false)]);
        assert_eq!(found(&[(500.0, 20)]), [(500.0, false)]);
        assert_eq!(found(&[(0.0, 50), (71.0, 5)]), []);
    }
}
