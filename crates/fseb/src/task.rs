//! What a model predicts, and how the outputs of a network become a predictive distribution.

use fseb_metrics::{Gaussians, Predictions};
use ndarray::{Array2, Array3, ArrayView2, s};
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Every probability is at least this, so that its logarithm is finite.
const SMALLEST_PROBABILITY: f64 = 1e-260;

/// Whether a model predicts a class or a number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Task {
    /// The outputs are logits.
    Classify { classes: Vec<String> },
    /// The outputs are the mean and log-variance of `(target − mean) / std`.
    Regress { mean: f64, std: f64 },
}

/// Predictive distributions, one to a row, in a form that can be averaged. A row holds the probability of each class,
/// or the mean and the variance of a standardised target.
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
            Self::Regress { .. } => 2,
        }
    }

    /// Mixes the outputs of the draws of one ensemble member. `temperature` divides logits, and multiplies a variance.
    pub(crate) fn mixture(&self, draws: &[Array2<f32>], temperature: f64) -> Result<Distributions> {
        let (rows, columns) = draws[0].dim();
        if rows == 0 {
            return Ok(Distributions::zeros((0, columns)));
        }
        let shape = (draws.len(), rows, columns);
        let outputs = Array3::from_shape_fn(shape, |(draw, row, column)| f64::from(draws[draw][[row, column]]));
        match self {
            Self::Classify { .. } => {
                let mixture = Predictions::from_draws((outputs / temperature).view())?;
                Ok(mixture.probabilities().mapv(|probability| probability.max(SMALLEST_PROBABILITY)))
            }
            Self::Regress { .. } => {
                let means = outputs.slice(s![.., .., ..1]);
                let variances = outputs.slice(s![.., .., 1..]).clamp(-30.0, 30.0).exp() * temperature;
                let mixture = Gaussians::from_draws(means, variances.view())?;
                let mut distributions = Distributions::zeros((rows, 2));
                distributions.slice_mut(s![.., ..1]).assign(&mixture.mean());
                distributions.slice_mut(s![.., 1..]).assign(&mixture.variance());
                Ok(distributions)
            }
        }
    }
}

/// Views the distributions of a classifier as predictions that can be scored.
pub(crate) fn class_predictions(distributions: ArrayView2<f64>) -> Result<Predictions> {
    Ok(Predictions::from_logits(distributions.ln().view())?)
}

/// Views the distributions of a regression as Gaussians, with each variance `v` changed to `scale·v + floor`.
pub(crate) fn gaussians(distributions: ArrayView2<f64>, scale: f64, floor: f64) -> Result<Gaussians> {
    let means = distributions.slice(s![.., ..1]);
    let variances = &distributions.slice(s![.., 1..]) * scale + floor;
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
    /// A standardised value.
    Value(f32),
}

#[cfg(feature = "train")]
impl Target {
    pub(crate) fn class(self) -> Option<usize> {
        match self {
            Self::Class(class) => Some(class),
            Self::Value(_) => None,
        }
    }

    /// The standardised value, or the index of the class as a number.
    pub(crate) fn number(self) -> f32 {
        match self {
            Self::Class(class) => class as f32,
            Self::Value(value) => value,
        }
    }

    /// The negative log-likelihood of this target under one row of [`Distributions`].
    pub(crate) fn nll(self, distribution: ndarray::ArrayView1<f64>) -> f64 {
        match self {
            Self::Class(class) => -distribution[class].ln(),
            Self::Value(value) => {
                let error = distribution[0] - f64::from(value);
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
        let task = Task::Regress { mean: 0.0, std: 1.0 };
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
