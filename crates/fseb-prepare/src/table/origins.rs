//! Rolling origins: splits that train on the rows up to a date, and test on those after it.

use std::collections::HashMap;

use fseb_data::Seed;
use fseb_error::Result;
use fseb_inputs::mixed;
use fseb_table::Values;

use super::probe::sample::thinned;
use crate::splits::SplitPlan;

/// The origins lie after these shares of the rows.
const ORIGINS: [f64; 5] = [0.4, 0.52, 0.64, 0.76, 0.88];
/// About this many rows at most are forecast from one origin, and as many show its past.
const MOST_ROWS: usize = 1500;

/// One origin.
#[derive(Debug)]
pub struct RollingOrigin {
    /// It trains on the past, of which it holds out some at random.
    pub plan: SplitPlan,
    /// The rows to forecast.
    pub future: Vec<usize>,
}

/// Whose future is forecast.
#[derive(Debug, Clone, Copy)]
pub enum Subjects<'a> {
    /// That of any row.
    Any,
    /// That of the groups, of which this has one for each row, that the past has too.
    Known(&'a [usize]),
    /// That of the plan's groups that training did not have.
    New,
}

/// The first date of each row's group.
fn starts(groups: &[usize], dates: &Values) -> Vec<f64> {
    let mut of_group = HashMap::new();
    for (row, group) in groups.iter().enumerate() {
        let start = of_group.entry(group).or_insert(f64::INFINITY);
        *start = dates.number(row).min(*start);
    }
    groups.iter().map(|group| of_group[group]).collect()
}

/// A sample of the training rows of a plan that have a date.
pub fn past_rows(plan: &SplitPlan, dates: &Values) -> Vec<usize> {
    let mut rows = thinned(plan.training().iter().copied(), MOST_ROWS);
    rows.retain(|&row| dates.number(row).is_finite());
    rows
}

/// Makes each origin that has enough of a past and any future.
pub fn rolling_origins(plan: &SplitPlan, dates: &Values, subjects: Subjects, seed: Seed) -> Result<Vec<RollingOrigin>> {
    let date = |row: usize| dates.number(row);
    let dated: Vec<_> = (0..plan.groups.len()).filter(|&row| date(row).is_finite() && !plan.is_outlier(row)).collect();
    let mut sorted: Vec<_> = dated.iter().map(|&row| date(row)).collect();
    sorted.sort_by(f64::total_cmp);
    // If many rows have the last date, the last origin is the date before it.
    let before_last = sorted.partition_point(|date| Some(date) != sorted.last()).checked_sub(1);
    let place = |share: &f64| Some(sorted[((share * sorted.len() as f64) as usize).min(before_last?)]);
    let mut origins: Vec<_> = ORIGINS.iter().filter_map(place).collect();
    origins.dedup();

    let group_starts = starts(&plan.groups, dates);
    let subject_starts = if let Subjects::Known(groups) = subjects { starts(groups, dates) } else { Vec::new() };
    let mut rolling = Vec::new();
    for (number, origin) in origins.into_iter().enumerate() {
        let (mut past, mut future): (Vec<_>, Vec<_>) = dated.iter().partition(|&&row| date(row) <= origin);
        // Unless enough groups begin after the origin, a third of the others are kept from training.
        let beginning_later = future.iter().filter(|&&row| group_starts[row] > origin).count();
        let withholds = matches!(subjects, Subjects::New) && 3 * beginning_later < future.len();
        let is_withheld = |row: usize| withholds && mixed(plan.groups[row] as u64 + 1) % 3 == number as u64 % 3;
        past.retain(|&row| !is_withheld(row));
        future.retain(|&row| is_withheld(row) || group_starts[row] > origin);
        future.retain(|&row| subject_starts.get(row).is_none_or(|&start| start <= origin));

        if let Some(plan) = plan.within(&past, seed.fork("origin", number))?.filter(|_| !future.is_empty()) {
            rolling.push(RollingOrigin { plan, future: thinned(future.into_iter(), MOST_ROWS) });
        }
    }
    Ok(rolling)
}
