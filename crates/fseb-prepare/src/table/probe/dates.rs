//! Finding the column of dates that orders the rows, and whether the future differs from the past.

use fseb_data::Seed;
use fseb_inputs::DAYS_IN_YEAR;
use fseb_table::Kind;

use super::sample::{Feature, MOST_ROWS, Sample, changes_along, losses, thinned, variation};
use super::seasons::{has_yearly_waves, repeats_yearly};
use crate::table::columns::TableColumns;

/// This many columns of dates are tried at most.
const MOST_TRIED: usize = 4;
/// With fewer rows than this, the trees can show nothing.
const FEWEST_ROWS: usize = 40;
/// Forecasts matter from this ratio of their squared errors to those under random folds.
const LEAST_RATIO: f64 = 1.3;
/// From this many years, half the days of the year were seen twice, which tells a trend from a season.
const YEARS_FOR_A_SEASON: f64 = 1.5;

/// The column that orders the rows in time.
#[derive(Debug, Clone, Copy)]
pub struct Time {
    /// The index of its input.
    pub input: usize,
    /// Whether later rows need a calibration of their own.
    pub matters: bool,
    /// Whether the time of year must not be an input. Where there is no season, a model can take a trend for one.
    pub(crate) skips_year: bool,
}

/// Tries the column that the user `named`, or else each column of dates. `together` has the group of each row that every split
/// keeps whole.
pub(crate) fn find_time(columns: &TableColumns, named: Option<usize>, together: &[usize], seed: Seed) -> Option<Time> {
    let is_date = |&input: &usize| columns.inputs[input].is_date && columns.inputs[input].series.kind() != Kind::Time;
    let inputs = (0..columns.inputs.len()).filter(is_date).filter(|&input| named.is_none_or(|named| named == input));
    let tried = inputs.take(MOST_TRIED).map(|input| try_column(columns, input, named.is_some(), together, seed));
    tried.max_by(|a, b| a.0.matters.cmp(&b.0.matters).then(a.1.total_cmp(&b.1))).map(|(time, _)| time)
}

/// It also returns the ratio of the squared errors of forecasts to those under random folds.
fn try_column(columns: &TableColumns, input: usize, is_named: bool, together: &[usize], seed: Seed) -> (Time, f64) {
    let series = &columns.inputs[input].series;
    let date = |row: usize| series.values().number(row);
    let mut rows = thinned(0..columns.rows(), MOST_ROWS);
    rows.retain(|&row| date(row).is_finite());
    rows.sort_by(|&a, &b| date(a).total_cmp(&date(b)));
    let count = rows.len();
    if count < FEWEST_ROWS {
        return (Time { input, matters: is_named, skips_year: false }, 1.0);
    }
    let dates: Vec<_> = rows.iter().map(|&row| date(row)).collect();
    let at_random: Vec<_> = rows.iter().map(|&row| together[row]).collect();
    let mut sample = Sample::new(columns, rows, seed);
    let is_year = |feature: &Feature| feature.input == input && feature.period == Some(DAYS_IN_YEAR);
    let is_order = |feature: &Feature| feature.input == input && feature.period.is_none();

    // A slow trend hardly spoils a short forecast, but shows in the errors of trees that do not know the date.
    let undated = sample.cross_validated(&at_random, |feature| !is_year(feature) && !is_order(feature));
    let drifts = changes_along(undated.view(), 5.0);

    let random = losses(&sample.cross_validated(&at_random, |_| true));
    let [mut of_forecasts, mut of_random, mut of_guess] = [0.0; 3];
    for origin in [3, 4].map(|fifths| dates[fifths * count / 5]) {
        let (past, future): (Vec<_>, Vec<_>) = (0..count).partition(|&row| dates[row] <= origin);
        of_forecasts += losses(&sample.errors(&past, &future, |_| true)).iter().sum::<f64>();
        of_random += future.iter().map(|&row| random[row]).sum::<f64>();
        of_guess += variation(sample.targets.view()) * future.len() as f64 / count as f64;
    }
    // The maximum of 1 and the NaN of no forecast is 1.
    let ratio = (of_forecasts / of_random).max(1.0);
    let matters = is_named || drifts || ratio > LEAST_RATIO && of_forecasts - of_random > 0.05 * of_guess;

    let years = (dates[count - 1] - dates[0]) / DAYS_IN_YEAR;
    let has_season = || match years < YEARS_FOR_A_SEASON {
        true => repeats_yearly(&dates, undated.column(0)),
        false => undated.columns().into_iter().any(|levels| has_yearly_waves(&dates, levels)),
    };
    let skips_year = matters && series.kind() == Kind::Date && !has_season();
    (Time { input, matters, skips_year }, ratio)
}
