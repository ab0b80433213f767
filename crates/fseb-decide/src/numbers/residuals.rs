//! The calibration of a regression without bins, from the errors of its held-out predictions.
//!
//! Errors often grow with the prediction, so each row has a *spread* that depends on it. The errors over their spreads give the
//! shape of every distribution.

use fseb_metrics::{HeldOutScores, QuantileFunction, normal_level};
use ndarray::{Array2, aview1};
use serde::{Deserialize, Serialize};

use super::task::Numbers;
use crate::answer::Answer;
use crate::error::Result;
use crate::policy::Policy;
use crate::prediction::Reason;
use crate::task::{Calibrator, Distributions, Task};
use crate::uncertainty_rule::UncertaintyRule;

/// The spread is measured on up to this many ranges of the predictions, each with at least this many rows.
const MOST_RANGES: usize = 8;
const ROWS_OF_A_RANGE: usize = 100;
/// An interval is as wide as its row's spread to one of these powers. The first wins a tie.
const POWERS: [f64; 3] = [0.0, 0.5, 1.0];
/// The power is the one with the narrowest intervals at this coverage.
const USUAL_COVERAGE: f64 = 0.9;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ResidualCalibration {
    /// Predictions in rising order, each with the logarithm of its spread. Others are interpolated.
    spreads: Vec<[f64; 2]>,
    /// The quantiles of `error / spread`, and the root of its mean square.
    shape: [f64; 25],
    root_mean_square: f64,
    power: f64,
    /// Each held-out `|error| / spread^power`.
    reaches: HeldOutScores,
}

/// The prediction of each row in the target's units, and the model's own standard deviation in standardised ones.
fn predicted(task: &Numbers, distributions: &Distributions) -> Vec<(f64, f64)> {
    distributions.outer_iter().map(|row| (task.mean + task.std * row[0], row[1].sqrt())).collect()
}

fn spread_at(spreads: &[[f64; 2]], (mean, std): (f64, f64)) -> f64 {
    let above = spreads.partition_point(|[known, _]| *known <= mean);
    let logarithm = match (spreads.get(above.wrapping_sub(1)), spreads.get(above)) {
        (Some([low, from]), Some([high, to])) => from + (to - from) * (mean - low) / (high - low),
        (below, above) => below.or(above).map_or(0.0, |[_, logarithm]| *logarithm),
    };
    std * logarithm.exp()
}

/// Takes each prediction with its absolute error.
fn measure_spreads(mut rows: Vec<[f64; 2]>, least: f64) -> Vec<[f64; 2]> {
    rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let ranges = (rows.len() / ROWS_OF_A_RANGE).clamp(1, MOST_RANGES);
    let mean_error = |rows: &[[f64; 2]]| rows.iter().map(|[_, error]| error).sum::<f64>() / rows.len() as f64;
    // A range without any error would otherwise promise never to have one.
    let least = least.max(0.02 * mean_error(&rows));
    let measure = |range: &[[f64; 2]]| [range[range.len() / 2][0], mean_error(range).max(least).ln()];
    let mut spreads: Vec<_> = rows.chunks(rows.len().div_ceil(ranges)).map(measure).collect();
    // The outermost half of a range goes on with the trend, so that its rows do not tie.
    if let [[_, first], [_, second], ..] = spreads[..] {
        spreads.insert(0, [rows[0][0], first + (first - second) / 2.0]);
    }
    if let [.., [_, second_last], [_, last]] = spreads[..] {
        spreads.push([rows[rows.len() - 1][0], last + (last - second_last) / 2.0]);
    }
    spreads
}

impl ResidualCalibration {
    pub(crate) fn fit(task: &Numbers, distributions: &Distributions, truths: &[f64]) -> Result<Self> {
        let predicted = predicted(task, distributions);
        let errors: Vec<_> = predicted.iter().zip(truths).map(|((mean, _), truth)| truth - mean).collect();
        let relative = predicted.iter().zip(&errors).map(|(&(mean, std), error)| [mean, error.abs() / std]);
        let spreads = measure_spreads(relative.collect(), 1e-9 * task.std);
        let of_rows: Vec<_> = predicted.iter().map(|&row| spread_at(&spreads, row)).collect();
        let over_spreads =
            |power: f64| errors.iter().zip(&of_rows).map(move |(error, spread)| error / spread.powf(power));

        let mut sorted: Vec<_> = over_spreads(1.0).collect();
        sorted.sort_by(f64::total_cmp);
        let quantile = |score| sorted[(normal_level(score) * (sorted.len() - 1) as f64).round() as usize];
        let root_mean_square = (aview1(&sorted).pow2().sum() / sorted.len() as f64).sqrt().max(1e-3);

        let mut candidates = Vec::new();
        for power in POWERS {
            let reaches = HeldOutScores::new(over_spreads(power).map(f64::abs).collect())?;
            let width =
                reaches.threshold(USUAL_COVERAGE)? * of_rows.iter().map(|spread| spread.powf(power)).sum::<f64>();
            candidates.push((width, power, reaches));
        }
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (_, power, reaches) = candidates.swap_remove(0);
        Ok(Self { spreads, shape: QuantileFunction::scores().map(quantile), root_mean_square, power, reaches })
    }
}

impl Calibrator for ResidualCalibration {
    type Task = Numbers;

    fn answers(&self, task: &Numbers, distributions: &Distributions, policy: &Policy) -> Result<Vec<Answer>> {
        let reach = self.reaches.threshold(policy.coverage)?;
        let answer = |row @ (mean, _): (f64, f64)| {
            let spread = spread_at(&self.spreads, row);
            let half_width = reach * spread.powf(self.power);
            Answer::Value {
                mean,
                std: spread * self.root_mean_square,
                lower: mean - half_width,
                upper: mean + half_width,
                coverage: policy.coverage,
                distribution: QuantileFunction::new(self.shape.map(|quantile| mean + spread * quantile)).into(),
            }
        };
        Ok(predicted(task, distributions).into_iter().map(answer).collect())
    }

    fn ambiguities(&self, task: &Numbers, distributions: &Distributions, _: UncertaintyRule) -> Result<Vec<f64>> {
        Ok(predicted(task, distributions).into_iter().map(|row| spread_at(&self.spreads, row)).collect())
    }

    fn reason_of_ambiguity(&self, _: &Numbers, _: &Answer) -> Reason {
        Reason::Imprecise
    }

    fn explained(&self, task: &Numbers, of_members: &[Array2<f32>], _: &Answer) -> Result<Vec<f64>> {
        Ok(predicted(task, &task.mixture(of_members, 1.0)?).into_iter().map(|(mean, _)| mean).collect())
    }

    fn shortfall(&self, _: &Numbers, policy: &Policy) -> Option<String> {
        self.reaches.shortfall(policy.coverage).map(|shortfall| format!("intervals are unbounded: {shortfall}"))
    }
}
