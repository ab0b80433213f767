//! Carrying the trend of a number on past the last date.

use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::mean::finite_mean;

/// How a trend is fitted.
#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    /// The share of the past that counts, from the last date back.
    window: f64,
    /// Whether the target grows by a share of itself, and not by an amount.
    pub is_exponential: bool,
}

/// The shapes that are tried, the simpler ones first.
pub(super) const SHAPES: [Shape; 4] = [
    Shape { window: 1.0, is_exponential: false },
    Shape { window: 1.0 / 3.0, is_exponential: false },
    Shape { window: 1.0, is_exponential: true },
    Shape { window: 1.0 / 3.0, is_exponential: true },
];

/// A line, which is added to a prediction for the last date to reach a later one.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Trend {
    /// Its value at the last date.
    pub level: f64,
    /// Its change for each unit of time.
    pub slope: f64,
    /// Whether it is added to the logarithm of the prediction.
    #[serde(default)]
    pub is_exponential: bool,
}

impl Trend {
    /// Fits a line by least squares to the errors of rows of these `ages`. An exponential shape gives no trend unless every
    /// prediction and truth is positive.
    pub(super) fn fit(ages: &[f64], predictions: &[f64], truths: &[f64], shape: Shape) -> Self {
        let Shape { window, is_exponential } = shape;
        if is_exponential && predictions.iter().chain(truths).any(|&value| value <= 0.0) {
            return Self::default();
        }
        let error = |(prediction, truth): (&f64, &f64)| {
            if is_exponential { (truth / prediction).ln() } else { truth - prediction }
        };
        let oldest = window * ages.iter().copied().fold(0.0, f64::max);
        let errors = predictions.iter().zip(truths).map(error);
        let rows: Vec<_> = ages.iter().copied().zip(errors).filter(|&(age, _)| age <= oldest).collect();

        let mean_age = finite_mean(rows.iter().map(|&(age, _)| age)).unwrap_or_default();
        let mean_error = finite_mean(rows.iter().map(|&(_, error)| error)).unwrap_or_default();
        let variation: f64 = rows.iter().map(|(age, _)| (age - mean_age).powi(2)).sum();
        let covariation: f64 = rows.iter().map(|(age, error)| (age - mean_age) * (error - mean_error)).sum();
        let slope = -covariation / variation;
        let level = mean_error + slope * mean_age;
        if slope.is_finite() { Self { level, slope, is_exponential } } else { Self::default() }
    }

    /// Moves an answer for the last date on to this horizon, and multiplies its spread by `widening`.
    pub(super) fn apply(self, answer: &mut Answer, horizon: f64, widening: f64) {
        let change = self.level + self.slope * horizon;
        if self.is_exponential {
            // The limit keeps a date that lies absurdly far ahead finite.
            let factor = change.clamp(-30.0, 30.0).exp();
            answer.move_and_widen(answer.as_number() * (factor - 1.0), widening * factor.max(1.0));
        } else {
            answer.move_and_widen(change, widening);
        }
    }

    /// The change for each unit of time, in words, unless there is none.
    pub(super) fn in_words(self) -> Option<String> {
        let (amount, unit) = if self.is_exponential { (100.0 * self.slope.exp_m1(), "%") } else { (self.slope, "") };
        (amount != 0.0).then(|| format!("{}{unit}", fseb_message::number(amount)))
    }
}
