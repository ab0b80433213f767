//! Telling a season from a trend. Each test takes the `levels` of some rows, and their rising dates.

use std::f64::consts::TAU;

use fseb_inputs::DAYS_IN_YEAR;
use ndarray::{Array1, ArrayView1, aview1};

/// A year is cut into this many periods, of about two weeks.
const PERIODS: usize = 26;
/// A season is believed if at least this many periods were seen twice, and their two years are this well correlated.
const FEWEST_PERIODS: usize = 6;
const LEAST_CORRELATION: f64 = 0.7;
/// Chance gives this F statistic of four waves about once in twenty.
const LEAST_F: f64 = 2.4;

/// Whether waves of a year and of half a year explain more than chance would, beyond a parabola.
pub(super) fn has_yearly_waves(dates: &[f64], levels: ArrayView1<f64>) -> bool {
    let years = (&aview1(dates) - dates[0]) / DAYS_IN_YEAR;
    let mut fitted: Vec<Array1<f64>> = Vec::new();
    let mut rest = levels.to_owned();
    // This is least squares by Gram-Schmidt. It returns the sum of squares that one more column explains.
    let mut explain_by = |mut column: Array1<f64>| {
        for earlier in &fitted {
            let overlap = column.dot(earlier);
            column.scaled_add(-overlap, earlier);
        }
        let length = column.dot(&column).sqrt();
        column /= length.max(1e-6);
        let coefficient = rest.dot(&column);
        rest.scaled_add(-coefficient, &column);
        fitted.push(column);
        coefficient * coefficient
    };
    for power in 0..=2 {
        explain_by(years.powi(power));
    }
    let waves = [1.0, 2.0].map(|harmonic| &years * (TAU * harmonic)).map(|phases| [phases.sin(), phases.cos()]);
    let explained: f64 = waves.into_iter().flatten().map(explain_by).sum();
    explained / 4.0 > LEAST_F * rest.dot(&rest) / (dates.len() - 7) as f64
}

/// Whether the levels of under two years go up and down as they did a year before, beyond a steady trend.
pub(super) fn repeats_yearly(dates: &[f64], levels: ArrayView1<f64>) -> bool {
    let period_of = |date: f64| ((date - dates[0]) / DAYS_IN_YEAR * PERIODS as f64) as usize;
    let mut of_period = vec![Vec::new(); 2 * PERIODS];
    dates.iter().zip(levels).for_each(|(&date, &level)| of_period[period_of(date)].push(level));
    let mean = |period: usize| aview1(&of_period[period]).mean();
    let pairs: Vec<_> =
        (0..PERIODS).filter_map(|period| Some([period as f64, mean(period)?, mean(period + PERIODS)?])).collect();
    if pairs.len() < FEWEST_PERIODS {
        return false;
    }
    let [periods, first, second] = [0, 1, 2].map(|part| Array1::from_iter(pairs.iter().map(|pair| pair[part])));
    let trend = periods * (&second - &first).mean().unwrap_or_default() / PERIODS as f64;
    let [first, second] = [first, second].map(|year| year - &trend).map(|year| &year - year.mean().unwrap_or_default());
    first.dot(&second) > LEAST_CORRELATION * (first.dot(&first) * second.dot(&second)).sqrt()
}
