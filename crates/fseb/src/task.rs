//! What a model predicts, and how the outputs of a network become a predictive distribution.

use std::ops::Range;

use fseb_metrics::{Gaussians, Predictions};
use ndarray::{Array2, Array3, ArrayView2, s};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::target_bins::TargetBins;

/// Every probability is at least this, so that its logarithm is finite.
const SMALLEST_PROBABILITY: f64 = 1e-260;

/// The outputs of a regression begin with a mean and a log-variance.
pub(crate) const GAUSSIAN_OUTPUTS: usize = 2;

/// Whether a model predicts a class or a number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Task {
    /// The outputs are logits.
    Classify { classes: Vec<String> },
    /// The outputs are the mean and log-variance of `(target − mean) / std`, and then one for each bin.
    Regress {
        mean: f64,
        std: f64,
        /// A model of format 1 has no bins.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bins: Option<TargetBins>,
    },
}

/// Predictive distributions, one to a row, in a form that can be averaged. A row holds the probability of each class,
/// or the mean and the variance of a standardised target, and then the outputs for its bins.
pub(crate) type Distributions = Array2<f64>;

impl Task {
    /// The task of a detector, for which class 1 is an out-of-distribution input.
    pub(crate) fn detection() -> Self {
        Self::Classify { classes: vec!["familiar".into(), "unfamiliar".into()] }
    }

    /// The number of outputs that a network needs for this task.
    pub(crate) fn outputs(&self) -> usize {
        match self {
            Self::Classify { classes } => classes.len(),
            Self::Regress { bins, .. } => GAUSSIAN_OUTPUTS + bins.as_ref().map_or(0, |bins| bins.bins.len()),
        }
    }

    /// Mixes the outputs of the draws of one ensemble member. `temperature` divides logits, and multiplies a variance.
    pub(crate) fn mixture(&self, draws: &[Array2<f32>], temperature: f64) -> Result<Distributions> {
        let (rows, columns) = draws[0].dim();
        if rows == 0 {
            return Ok(Distributions::zeros((0, columns)));
        }
        match self {
            Self::Classify { .. } => {
                let logits = stacked(draws, 0..columns) / temperature;
                let mixture = Predictions::from_draws(logits.view())?;
                Ok(mixture.probabilities().mapv(|probability| probability.max(SMALLEST_PROBABILITY)))
            }
            Self::Regress { .. } => {
                let variances = stacked(draws, 1..2).clamp(-30.0, 30.0).exp() * temperature;
                let mixture = Gaussians::from_draws(stacked(draws, 0..1).view(), variances.view())?;
                let share = (draws.len() as f64).recip();
                let mut distributions = Distributions::zeros((rows, columns));
                for draw in draws {
                    distributions.zip_mut_with(draw, |mean, &output| *mean += share * f64::from(output));
                }
                distributions.slice_mut(s![.., 1..2]).assign(&mixture.variance());
                Ok(distributions)
            }
        }
    }
}

/// These columns of every draw, as `[draws, rows, columns]`.
fn stacked(draws: &[Array2<f32>], columns: Range<usize>) -> Array3<f64> {
    let mut stack = Array3::zeros((draws.len(), draws[0].nrows(), columns.len()));
    for (mut layer, draw) in stack.outer_iter_mut().zip(draws) {
        layer.zip_mut_with(&draw.slice(s![.., columns.clone()]), |to, &from| *to = f64::from(from));
    }
    stack
}

/// Views the distributions of a classifier as predictions that can be scored.
pub(crate) fn class_predictions(distributions: ArrayView2<f64>) -> Result<Predictions> {
    Ok(Predictions::from_logits(distributions.ln().view())?)
}

/// Views the distributions of a regression as Gaussians, with each variance `v` changed to `scale·v + floor`.
pub(crate) fn gaussians(distributions: ArrayView2<f64>, scale: f64, floor: f64) -> Result<Gaussians> {
    let means = distributions.slice(s![.., ..1]);
    let variances = &distributions.slice(s![.., 1..2]) * scale + floor;
    Ok(Gaussians::new(means, variances.view())?)
}

/// The log-odds that each input is out of distribution, from the distributions of [`Task::detection`].
pub(crate) fn novelty(distributions: &Distributions) -> Vec<f64> {
    distributions.outer_iter().map(|row| row[1].ln() - row[0].ln()).collect()
}

/// The true answer for one example, as a network learns it.
#[cfg(feature = "train")]
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Target {
    /// The index of a class.
    Class(usize),
    Value {
        /// This is in the target's own units.
        value: f64,
        standardised: f32,
        bin: u16,
    },
}

#[cfg(feature = "train")]
impl Target {
    pub(crate) fn class(self) -> Option<usize> {
        match self {
            Self::Class(class) => Some(class),
            Self::Value { .. } => None,
        }
    }

    /// The standardised value, or the index of the class as a number.
    pub(crate) fn number(self) -> f32 {
        match self {
            Self::Class(class) => class as f32,
            Self::Value { standardised, .. } => standardised,
        }
    }

    /// The index of the class, or the value in the target's own units.
    pub(crate) fn truth(self) -> f64 {
        match self {
            Self::Class(class) => class as f64,
            Self::Value { value, .. } => value,
        }
    }

    /// The loss by which held-out rows choose weights: the NLL of a class, or the squared error of a standardised value.
    /// A variance overfits long before the mean does, and calibration mends it later.
    pub(crate) fn held_out_loss(self, distribution: ndarray::ArrayView1<f64>) -> f64 {
        match self {
            Self::Class(_) => self.nll(distribution),
            Self::Value { standardised, .. } => (distribution[0] - f64::from(standardised)).powi(2),
        }
    }

    /// The negative log-likelihood of this target under one row of [`Distributions`].
    pub(crate) fn nll(self, distribution: ndarray::ArrayView1<f64>) -> f64 {
        match self {
            Self::Class(class) => -distribution[class].ln(),
            Self::Value { standardised, .. } => {
                let error = distribution[0] - f64::from(standardised);
                let variance = distribution[1];
                (error.powi(2) / variance + (std::f64::consts::TAU * variance).ln()) / 2.0
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn draws_that_disagree_widen_the_variance() {
        let task = Task::Regress { mean: 0.0, std: 1.0, bins: None };
        // Two unit Gaussians at 1 and 5 have the mean 3, and their means have the variance 4.
        let draws = [array![[1.0, 0.0]], array![[5.0, 0.0]]];
        assert_eq!(task.mixture(&draws, 1.0).unwrap(), array![[3.0, 5.0]]);
        assert_eq!(task.mixture(&draws, 2.0).unwrap(), array![[3.0, 6.0]]);
    }

    #[test]
    fn probabilities_are_averaged_after_the_temperature() {
        // At a temperature of 2, odds of 9 to 1 become odds of 3 to 1.
        let draws = [array![[9_f32.ln(), 0.0]], array![[0.0, 0.0]]];
        let mixture = Task::detection().mixture(&draws, 2.0).unwrap();
        assert!((mixture[[0, 0]] - 0.625).abs() < 1e-6, "{mixture}");
    }
}
