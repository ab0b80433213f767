use std::f64::consts::{PI, SQRT_2, TAU};

use ndarray::{Array2, ArrayView2, ArrayView3, Axis, Zip};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::{checked, each_draw};

/// The coverage of the intervals in a [`RegressionSummary`].
const LEVEL: f64 = 0.9;

/// Checked Gaussian predictions, one row for each example and one column for each target.
#[derive(Debug, Clone, PartialEq)]
pub struct Gaussians {
    mean: Array2<f64>,
    noise_variance: Array2<f64>,
    model_variance: Array2<f64>,
}

impl Gaussians {
    /// From finite means and positive variances.
    pub fn new<T: Copy + Into<f64>>(mean: ArrayView2<T>, variance: ArrayView2<T>) -> Result<Self, Error> {
        check_shape(mean.shape(), variance.shape())?;
        let mean = checked(mean, "mean", f64::is_finite)?;
        let noise_variance = checked(variance, "variance", |variance| variance.is_finite() && variance > 0.0)?;
        Ok(Self { model_variance: Array2::zeros(mean.dim()), mean, noise_variance })
    }

    /// The Gaussians with the mean and variance of an equal mixture of `[draws, rows, targets]`, from draws of the
    /// weights or the members of an ensemble.
    pub fn from_draws<T: Copy + Into<f64>>(means: ArrayView3<T>, variances: ArrayView3<T>) -> Result<Self, Error> {
        check_shape(means.shape(), variances.shape())?;
        let draws = each_draw(means.len_of(Axis(0)), |draw| {
            Self::new(means.index_axis(Axis(0), draw), variances.index_axis(Axis(0), draw))
        })?;
        let average = |part: &dyn Fn(&Self) -> Array2<f64>| {
            draws[1..].iter().fold(part(&draws[0]), |sum, draw| sum + part(draw)) / draws.len() as f64
        };
        let mean = average(&|draw| draw.mean.clone());
        let model_variance = average(&|draw| (&draw.mean - &mean).pow2());
        Ok(Self { noise_variance: average(&|draw| draw.noise_variance.clone()), model_variance, mean })
    }

    /// The means.
    pub fn mean(&self) -> ArrayView2<'_, f64> {
        self.mean.view()
    }

    /// The noise variance and the model variance together.
    pub fn variance(&self) -> Array2<f64> {
        &self.noise_variance + &self.model_variance
    }

    /// The mean of the draws' own variances.
    pub fn noise_variance(&self) -> ArrayView2<'_, f64> {
        self.noise_variance.view()
    }

    /// The variance of the draws' means; 0 for a single draw.
    pub fn model_variance(&self) -> ArrayView2<'_, f64> {
        self.model_variance.view()
    }

    /// The variance of each row, summed over targets: a score for [`Detection`](crate::Detection).
    pub fn uncertainty(&self) -> Vec<f64> {
        self.variance().sum_axis(Axis(1)).to_vec()
    }

    /// The ends of the central intervals that hold a share `level` of each Gaussian.
    pub fn interval(&self, level: f64) -> Result<[Array2<f64>; 2], Error> {
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::Level(level));
        }
        Ok(self.central(level))
    }

    /// These predictions with the variance of each target multiplied by its factor: see
    /// [`RegressionEvaluation::variance_scale`].
    pub fn with_variance_scale(&self, factors: &[f64]) -> Result<Self, Error> {
        let factors = self.by_target(factors, "variance scale", |factor| factor.is_finite() && factor > 0.0)?;
        let [noise_variance, model_variance] = [&self.noise_variance, &self.model_variance].map(|part| part * &factors);
        Ok(Self { mean: self.mean.clone(), noise_variance, model_variance })
    }

    /// Predictions of standardised targets, in the units of targets with this mean and standard deviation.
    pub fn in_units(&self, mean: &[f64], std: &[f64]) -> Result<Self, Error> {
        let scaled = self.with_variance_scale(&std.iter().map(|std| std * std).collect::<Vec<_>>())?;
        let [mean, std] = [mean, std].map(|values| self.by_target(values, "mean", f64::is_finite));
        Ok(Self { mean: &self.mean * std? + mean?, ..scaled })
    }

    /// Sets the predictions against the true values.
    pub fn against<T: Copy + Into<f64>>(&self, targets: ArrayView2<T>) -> Result<RegressionEvaluation<'_>, Error> {
        check_shape(self.mean.shape(), targets.shape())?;
        Ok(RegressionEvaluation { predictions: self, targets: checked(targets, "target", f64::is_finite)? })
    }

    fn by_target(&self, values: &[f64], kind: &'static str, valid: fn(f64) -> bool) -> Result<Array2<f64>, Error> {
        check_shape(&[self.mean.ncols()], &[values.len()])?;
        checked(ndarray::aview1(values).insert_axis(Axis(0)), kind, valid)
    }

    fn central(&self, level: f64) -> [Array2<f64>; 2] {
        let (mut low, mut high) = (0.0, 10.0);
        for _ in 0..60 {
            let middle = (low + high) / 2.0;
            *if libm::erf(middle / SQRT_2) < level { &mut low } else { &mut high } = middle;
        }
        let reach = self.variance().sqrt() * high;
        [&self.mean - &reach, &self.mean + &reach]
    }
}

pub(crate) fn check_shape(expected: &[usize], found: &[usize]) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::Shape { expected: expected.into(), found: found.into() }) }
}

/// Gaussian predictions beside their targets, from [`Gaussians::against`].
#[derive(Debug, Clone)]
pub struct RegressionEvaluation<'a> {
    predictions: &'a Gaussians,
    targets: Array2<f64>,
}

/// The usual scores of a regression, as means over rows and targets, in the targets' units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RegressionSummary {
    /// The number of examples.
    pub n: usize,
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The negative log-density, in nats.
    pub nll: f64,
    /// The continuous ranked probability score.
    pub crps: f64,
    /// The share of targets within their 90% interval.
    pub coverage: f64,
    /// The width of those intervals.
    pub interval_width: f64,
}

/// How a set of intervals did.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct IntervalScore {
    /// The share of targets within their interval.
    pub coverage: f64,
    /// The mean width.
    pub width: f64,
}

impl RegressionEvaluation<'_> {
    /// All the usual scores.
    pub fn summary(&self) -> RegressionSummary {
        let mean = |score: fn(f64, f64) -> f64| self.scores(score).sum() / self.targets.len() as f64;
        let IntervalScore { coverage, width } = self.score_intervals(self.predictions.central(LEVEL));
        RegressionSummary {
            n: self.targets.nrows(),
            rmse: mean(|z, std| (z * std).powi(2)).sqrt(),
            nll: mean(|z, std| (z * z + TAU.ln()) / 2.0 + std.ln()),
            crps: mean(|z, std| std * (z * libm::erf(z / SQRT_2) + (SQRT_2 * (-z * z / 2.0).exp() - 1.0) / PI.sqrt())),
            coverage,
            interval_width: width,
        }
    }

    /// The central intervals that should hold a share `level` of the targets.
    pub fn intervals(&self, level: f64) -> Result<IntervalScore, Error> {
        Ok(self.score_intervals(self.predictions.interval(level)?))
    }

    /// For each target, the factor on the variance that gives these rows their lowest NLL, but at least 10⁻⁶. Fit it
    /// on rows that the model did not train on.
    pub fn variance_scale(&self) -> Vec<f64> {
        let sums = self.scores(|z, _| z * z).sum_axis(Axis(0));
        sums.iter().map(|sum| (sum / self.targets.nrows() as f64).max(1e-6)).collect()
    }

    /// A score of each value, from its standardised error and its standard deviation.
    pub(crate) fn scores(&self, score: fn(f64, f64) -> f64) -> Array2<f64> {
        let (errors, std) = (&self.targets - &self.predictions.mean, self.predictions.variance().sqrt());
        Zip::from(&errors).and(&std).map_collect(|error, &std| score(error / std, std))
    }

    fn score_intervals(&self, [low, high]: [Array2<f64>; 2]) -> IntervalScore {
        let within = |count, target, low, high| count + f64::from(low <= target && target <= high);
        let covered = Zip::from(&self.targets).and(&low).and(&high).fold(0.0, within);
        IntervalScore { coverage: covered / low.len() as f64, width: (high - &low).sum() / low.len() as f64 }
    }
}
