//! Platt scaling: a logistic regression on one score.

use serde::{Deserialize, Serialize};

const MOST_ITERATIONS: usize = 30;
/// A higher score always means a higher probability, even where the held-out examples show no sign of that.
const LEAST_SLOPE: f64 = 0.05;

pub(super) fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

pub(super) fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

/// `ln(1 + eˣ)`, which does not overflow.
pub(super) fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// It turns a score into log-odds. It is part of the model format.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Platt {
    pub slope: f64,
    pub offset: f64,
}

/// An event that did or did not happen, and its score.
#[derive(Debug, Clone, Copy)]
pub(super) struct Trial {
    pub score: f64,
    /// These log-odds are added to those that the scaling gives.
    pub base: f64,
    pub happened: bool,
}

impl Platt {
    pub(super) const IDENTITY: Self = Self { slope: 1.0, offset: 0.0 };

    pub(super) fn log_odds(self, score: f64) -> f64 {
        self.slope * score + self.offset
    }

    /// The likeliest scaling under a Gaussian prior around this one, by Newton's method. `spread` has the standard
    /// deviations of that prior.
    pub(super) fn refitted(self, trials: &[Trial], spread: Self) -> Self {
        let posterior = Posterior { trials, mean: self, spread };
        let mut best = self;
        let mut lowest = posterior.loss(best);
        for _ in 0..MOST_ITERATIONS {
            let step = posterior.newton_step(best);
            let shortened = |halvings: i32| {
                let share = 0.5_f64.powi(halvings);
                let slope = (best.slope - share * step.slope).max(LEAST_SLOPE);
                let candidate = Self { slope, offset: best.offset - share * step.offset };
                (candidate, posterior.loss(candidate))
            };
            let Some((better, loss)) = (0..12).map(shortened).find(|&(_, loss)| loss < lowest) else { break };
            let gain = lowest - loss;
            (best, lowest) = (better, loss);
            if gain < 0.01 {
                break;
            }
        }
        best
    }
}

struct Posterior<'a> {
    trials: &'a [Trial],
    mean: Platt,
    spread: Platt,
}

impl Posterior<'_> {
    /// The negative logarithm of the posterior, but for a constant.
    fn loss(&self, scaling: Platt) -> f64 {
        let nll = |trial: &Trial| {
            let log_odds = trial.base + scaling.log_odds(trial.score);
            softplus(if trial.happened { -log_odds } else { log_odds })
        };
        let of_slope = (scaling.slope - self.mean.slope) / self.spread.slope;
        let of_offset = (scaling.offset - self.mean.offset) / self.spread.offset;
        self.trials.iter().map(nll).sum::<f64>() + (of_slope.powi(2) + of_offset.powi(2)) / 2.0
    }

    /// The gradient of the loss, divided by its Hessian.
    fn newton_step(&self, scaling: Platt) -> Platt {
        let mut slope_curvature = self.spread.slope.powi(-2);
        let mut offset_curvature = self.spread.offset.powi(-2);
        let mut mixed_curvature = 0.0;
        let mut by_slope = (scaling.slope - self.mean.slope) * slope_curvature;
        let mut by_offset = (scaling.offset - self.mean.offset) * offset_curvature;
        for &Trial { score, base, happened } in self.trials {
            let probability = sigmoid(base + scaling.log_odds(score));
            let residual = probability - f64::from(happened);
            let variance = probability * (1.0 - probability);
            by_slope += residual * score;
            by_offset += residual;
            slope_curvature += variance * score * score;
            mixed_curvature += variance * score;
            offset_curvature += variance;
        }
        let determinant = slope_curvature * offset_curvature - mixed_curvature.powi(2);
        Platt {
            slope: (offset_curvature * by_slope - mixed_curvature * by_offset) / determinant,
            offset: (slope_curvature * by_offset - mixed_curvature * by_slope) / determinant,
        }
    }
}
