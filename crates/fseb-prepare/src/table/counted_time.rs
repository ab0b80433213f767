//! Time that is written as a plain number, such as a year or the index of a day.

use fseb_table::{Kind, Values, cycle_of_time_named};

use super::columns::InputColumn;

/// Rows are in the order of a column if this share of its changes go one way. A table of several subjects starts again
/// for each.
const SHARE_IN_ORDER: f64 = 0.9;

/// An input of numbers that seem to count time.
#[derive(Debug, Clone, Copy)]
pub(super) struct CountedTime {
    /// Its index.
    pub input: usize,
    /// Whether it numbers the rows. As a number, it would then put every later row out of range.
    pub is_row_count: bool,
}

/// Finds the first such input, unless the table has a column of dates.
pub(super) fn find_counted_time(inputs: &[InputColumn]) -> Option<CountedTime> {
    if inputs.iter().any(|input| input.is_date && input.series.kind() != Kind::Time) {
        return None;
    }
    (0..inputs.len()).filter(|&input| inputs[input].is_guessed).find_map(|input| as_counted_time(inputs, input))
}

/// A name alone does not show it, as `time` may be a duration, and `month` one of twelve.
fn as_counted_time(inputs: &[InputColumn], input: usize) -> Option<CountedTime> {
    let series = &inputs[input].series;
    let (Kind::Number, Values::Numbers(numbers)) = (series.kind(), series.values()) else { return None };
    let cycle = cycle_of_time_named(series.name()).filter(|_| !series.notation().is_duration)?;
    let numbers: Vec<_> = numbers.iter().copied().filter(|number| number.is_finite()).collect();
    let mut distinct = numbers.clone();
    distinct.sort_by(f64::total_cmp);
    distinct.dedup();
    let &[first, _, .., last] = &distinct[..] else { return None };

    let are_whole = distinct.iter().all(|number| number.fract() == 0.0);
    let are_years = are_whole && series.name().eq_ignore_ascii_case("year") && first > 1900.0 && last < 2100.0;
    let is_row_count = are_whole && distinct.len() == numbers.len() && last - first < 1.5 * numbers.len() as f64;
    let counts_time = are_years || last > cycle && (is_row_count || is_in_order(&numbers));
    counts_time.then_some(CountedTime { input, is_row_count })
}

fn is_in_order(numbers: &[f64]) -> bool {
    let rises = numbers.array_windows().filter(|[before, after]| before < after).count();
    let falls = numbers.array_windows().filter(|[before, after]| before > after).count();
    rises.max(falls) as f64 >= SHARE_IN_ORDER * (rises + falls) as f64
}
