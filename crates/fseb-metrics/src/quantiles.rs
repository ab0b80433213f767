//! Predictive distributions of any shape, and their scores.

use std::sync::LazyLock;

use crate::normal::{normal_density, normal_level, normal_score};

/// The number of quantiles that are stored.
const POINTS: usize = 25;
const HIGHEST_SCORE: f64 = 3.0;
const SPACING: f64 = 2.0 * HIGHEST_SCORE / (POINTS - 1) as f64;
/// A value that a distribution cannot reach has a normal score of this size.
const UNREACHABLE: f64 = 1e6;

/// The distribution of one number. It may be skewed or bounded, and may give single values a probability of their own.
///
/// It is stored as its quantiles at the levels of the normal scores −3, −2.75, …, 3. Between and beyond them the
/// quantile is linear in the normal score, so a Gaussian is held exactly.
///
/// ```
/// use fseb_metrics::QuantileFunction;
///
/// // A claim that is 0 about four times in five.
/// let claim = QuantileFunction::gaussian(-84.0, 100.0).within(0.0, f64::INFINITY);
/// assert_eq!(claim.quantile(0.5), 0.0);
/// assert_eq!(claim.quantile(0.95).round(), 80.0);
/// assert!(claim.crps(0.0) < claim.crps(50.0));
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct QuantileFunction {
    values: [f64; POINTS],
    lowest: f64,
    highest: f64,
}

/// A point of the sum that stands for the integral of the CRPS.
struct Node {
    score: f64,
    level: f64,
    weight: f64,
}

static NODES: LazyLock<Vec<Node>> = LazyLock::new(|| {
    let step = SPACING / 2.0;
    let node = |score| Node { score, level: normal_level(score), weight: step * normal_density(score) };
    (-32..=32).map(|index| node(f64::from(index) * step)).collect()
});

impl QuantileFunction {
    /// The normal scores at which the quantiles are stored, rising.
    pub fn scores() -> [f64; POINTS] {
        std::array::from_fn(|index| index as f64 * SPACING - HIGHEST_SCORE)
    }

    /// From its quantile at each of the [`scores`](Self::scores). One that is below the one before is raised to it.
    pub fn new(mut values: [f64; POINTS]) -> Self {
        for index in 1..POINTS {
            values[index] = values[index].max(values[index - 1]);
        }
        Self { values, lowest: f64::NEG_INFINITY, highest: f64::INFINITY }
    }

    /// The Gaussian with this mean and standard deviation.
    pub fn gaussian(mean: f64, std: f64) -> Self {
        Self::new(Self::scores().map(|score| mean + std * score))
    }

    /// Moves the probability beyond each limit onto that limit.
    #[must_use]
    pub fn within(self, lowest: f64, highest: f64) -> Self {
        Self { lowest, highest, ..self }
    }

    /// The value that the number stays below with the probability `level`, which is between 0 and 1.
    pub fn quantile(&self, level: f64) -> f64 {
        self.at_score(normal_score(level))
    }

    /// The quantile at the level that a standard normal value has at `score`.
    pub fn at_score(&self, score: f64) -> f64 {
        let place = (score + HIGHEST_SCORE) / SPACING;
        let segment = (place as usize).min(POINTS - 2);
        let rise = self.values[segment + 1] - self.values[segment];
        let value = if score.is_finite() { self.values[segment] + rise * (place - segment as f64) } else { score };
        value.max(self.lowest).min(self.highest)
    }

    /// The least and the greatest normal score whose quantile is `value`. They differ if it has a probability of its own.
    pub fn scores_of(&self, value: f64) -> [f64; 2] {
        let score_in = |points_below: usize| {
            let segment = points_below.clamp(1, POINTS - 1) - 1;
            let rise = self.values[segment + 1] - self.values[segment];
            match points_below {
                0 if rise == 0.0 => -UNREACHABLE,
                _ if rise == 0.0 => UNREACHABLE,
                _ => {
                    let place = segment as f64 + (value - self.values[segment]) / rise;
                    (place * SPACING - HIGHEST_SCORE).clamp(-UNREACHABLE, UNREACHABLE)
                }
            }
        };
        let least = score_in(self.values.partition_point(|&known| known < value));
        let greatest = score_in(self.values.partition_point(|&known| known <= value));
        if value < self.lowest {
            [-UNREACHABLE; 2]
        } else if value > self.highest {
            [UNREACHABLE; 2]
        } else {
            [
                if value == self.lowest { -UNREACHABLE } else { least },
                if value == self.highest { UNREACHABLE } else { greatest },
            ]
        }
    }

    /// The continuous ranked probability score, in the units of the number. Lower is better.
    ///
    /// It is twice the pinball loss, averaged over all levels by a sum that is within 1% for a Gaussian.
    pub fn crps(&self, truth: f64) -> f64 {
        let pinball = |node: &Node| {
            let error = truth - self.at_score(node.score);
            node.weight * error * (node.level - f64::from(error < 0.0))
        };
        2.0 * NODES.iter().map(pinball).sum::<f64>()
    }
}

/// The interval score of Gneiting and Raftery (2007), for an interval that should hold the truth with the probability
/// `level`: its width, plus the distance of a miss times `2 / (1 − level)`. Lower is better.
pub fn interval_score(lower: f64, upper: f64, level: f64, truth: f64) -> f64 {
    let miss = (lower - truth).max(truth - upper).max(0.0);
    upper - lower + 2.0 * miss / (1.0 - level)
}
