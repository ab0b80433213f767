//! What a model predicts, and how the outputs of a network become a predictive distribution.

use fseb_metrics::{Gaussians, Predictions};
use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, s};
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

    /// Adds to the variances of a regression the variance of the means that were averaged. The mean of some
    /// distributions then has the moments of their mixture. Probabilities need nothing added.
    pub(crate) fn add_disagreement(&self, mean: &mut Distributions, variance_of_means: &Array1<f64>) {
        if let Self::Regress { .. } = self {
            mean.column_mut(1).scaled_add(1.0, variance_of_means);
        }
    }
}

/// The running mean of the distributions that several members give for the same rows.
pub(crate) struct RunningMean {
    sums: Distributions,
    /// The sum of the squares of each row's first column, which for a regression is its mean.
    squares: Array1<f64>,
    counts: Array1<f64>,
}

impl RunningMean {
    pub(crate) fn new(rows: usize, task: &Task) -> Self {
        let sums = Distributions::zeros((rows, task.outputs()));
        Self { sums, squares: Array1::zeros(rows), counts: Array1::zeros(rows) }
    }

    /// Adds one member's distributions for these rows.
    pub(crate) fn add(&mut self, rows: impl IntoIterator<Item = usize>, distributions: &Distributions) {
        for (row, distribution) in rows.into_iter().zip(distributions.outer_iter()) {
            self.sums.row_mut(row).scaled_add(1.0, &distribution);
            self.squares[row] += distribution[0].powi(2);
            self.counts[row] += 1.0;
        }
    }

    pub(crate) fn mean(&self) -> Distributions {
        &self.sums / &self.counts.view().insert_axis(Axis(1))
    }

    /// The variance of the members' means, for each row of a regression.
    pub(crate) fn variance_of_means(&self) -> Array1<f64> {
        let means = &self.sums.column(0) / &self.counts;
        // Rounding can take the difference just below zero.
        (&self.squares / &self.counts - means.pow2()).clamp(0.0, f64::INFINITY)
    }

    /// The moments of the members' mixture.
    pub(crate) fn mixture(&self, task: &Task) -> Distributions {
        let mut mixture = self.mean();
        task.add_disagreement(&mut mixture, &self.variance_of_means());
        mixture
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
