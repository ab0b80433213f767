//! What the outputs of a regression mean.

use fseb_message::number;
use fseb_metrics::Gaussians;
use ndarray::{Array1, Array2, ArrayView2, array, aview1, s};
use serde::{Deserialize, Serialize};

use super::binning::{bin_of, bins_of};
use super::bins::TargetBins;
use super::scorer::NumberScorer;
use crate::decision::Decision;
use crate::error::{Error, Result};
use crate::mean::{Mean, finite_mean};
use crate::scores::Scores;
use crate::target::Target;
use crate::task::{BaselinePart, Distributions, PredictionGroups, Scorer, Task, stacked};
use crate::truth::Truth;

/// The outputs of a regression begin with a mean and a log-variance.
pub const GAUSSIAN_OUTPUTS: usize = 2;

/// The outputs are the mean and the log-variance of `(target − mean) / std`, and then one for each bin. A distribution is
/// the same, with the variance in place of its logarithm.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Numbers {
    /// The mean of the training targets.
    pub mean: f64,
    /// Their standard deviation.
    pub std: f64,
    /// A model of format 1 has no bins, and nor has one whose predictions are given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bins: Option<TargetBins>,
}

impl Numbers {
    /// Takes the scale, the bins and the limits of these finite values. There is no task if they do not vary, or are too
    /// large or too small to work with.
    pub fn of(training: &[f64]) -> Option<Self> {
        let mean = aview1(training).mean()?;
        let std = aview1(training).std(0.0);
        (std * std).is_normal().then(|| Self { mean, std, bins: Some(bins_of(training)) })
    }
}

impl Task for Numbers {
    fn outputs(&self) -> usize {
        GAUSSIAN_OUTPUTS + self.bins.as_ref().map_or(0, |bins| bins.bins.len())
    }

    fn is_valid(&self) -> bool {
        self.bins.as_ref().is_none_or(|bins| !bins.bins.is_empty())
    }

    fn target(&self, truth: Truth) -> Target {
        let value = truth.number();
        let bin = self.bins.as_ref().map_or(0, |bins| bin_of(bins, value));
        Target::Value { value, standardised: ((value - self.mean) / self.std) as f32, bin: bin as u16 }
    }

    /// The temperature multiplies the variance.
    fn mixture(&self, draws: &[Array2<f32>], temperature: f64) -> Result<Distributions> {
        let mut distributions = Distributions::zeros(draws[0].dim());
        if distributions.is_empty() {
            return Ok(distributions);
        }
        let variances = stacked(draws, 1..2).clamp(-30.0, 30.0).exp() * temperature;
        let mixture = Gaussians::from_draws(stacked(draws, 0..1).view(), variances.view())?;
        let share = (draws.len() as f64).recip();
        for draw in draws {
            distributions.zip_mut_with(draw, |mean, &output| *mean += share * f64::from(output));
        }
        distributions.slice_mut(s![.., 1..2]).assign(&mixture.variance());
        Ok(distributions)
    }

    /// Those are one column, in the target's units. All rows get the same variance, until they are calibrated.
    fn distributions_of_given(&self, predictions: ArrayView2<f64>) -> Distributions {
        let mut distributions = Distributions::ones((predictions.nrows(), GAUSSIAN_OUTPUTS));
        distributions.column_mut(0).assign(&((&predictions.column(0) - self.mean) / self.std));
        distributions
    }

    /// A squared error is the same at any temperature.
    fn has_temperature(&self) -> bool {
        false
    }

    fn add_disagreement(&self, mean: &mut Distributions, factor: f64, variances: &Array1<f64>) {
        mean.column_mut(1).scaled_add(factor, variances);
    }

    fn baseline(&self, _: &[Target], parts: &[BaselinePart]) -> Scores {
        let mut nll = Mean::default();
        let mut squared_errors = Mean::default();
        for part in parts {
            let values: Array1<f64> = part.training.iter().map(|target| f64::from(target.number())).collect();
            let gaussian = array![values.mean().unwrap_or_default(), values.var(0.0).max(1e-12)];
            for target in &part.held_out {
                nll.add(target.nll(gaussian.view()));
                squared_errors.add(target.held_out_loss(gaussian.view()));
            }
        }
        Scores {
            n: nll.count(),
            rmse: squared_errors.get().map(|standardised| standardised.sqrt() * self.std),
            nll: nll.get().map(|standardised| standardised + self.std.ln()),
            ..Scores::default()
        }
    }

    fn scores_of_loss(&self, examples: usize, mean_loss: Option<f64>) -> Scores {
        Scores { n: examples, rmse: mean_loss.map(f64::sqrt), ..Scores::default() }
    }

    fn scorer(&self, _: usize) -> Box<dyn Scorer> {
        Box::new(NumberScorer::default())
    }

    fn check(&self, decision: &Decision) -> Result<()> {
        let why = "is for a model of classes, and this one predicts a number";
        if !decision.cost.is_empty() {
            Err(Error::Setting { name: "cost", why })
        } else if decision.abstain_cost.is_some() {
            Err(Error::Setting { name: "abstain_cost", why })
        } else if !decision.min_recall.is_empty() {
            Err(Error::Setting { name: "min_recall", why })
        } else if !decision.base_rate.is_empty() {
            Err(Error::Setting { name: "base_rate", why })
        } else if decision.max_error.is_some() && decision.tolerance.is_none() {
            Err(Error::NoTolerance)
        } else {
            Ok(())
        }
    }

    /// The groups are about the quarters of the held-out predictions.
    fn prediction_groups(&self, held_out: &[f64]) -> PredictionGroups {
        let mut sorted = held_out.to_vec();
        sorted.sort_by(f64::total_cmp);
        let count = sorted.len();

        // Predictions may gather at a few values, and the full ensemble's lie a little apart from the held-out ones. So each
        // cut is the mean of a stretch of predictions, which seldom falls on such a value.
        let stretch = |quarter: usize| &sorted[(2 * quarter - 1) * count / 8..(2 * quarter + 1) * count / 8];
        let spread = sorted[count - 1] - sorted[0];
        let is_wide = |stretch: &&[f64]| stretch.len() > 1 && stretch[stretch.len() - 1] - stretch[0] > 0.05 * spread;
        let cuts: Vec<_> =
            (1..4).map(stretch).filter(is_wide).filter_map(|stretch| finite_mean(stretch.iter().copied())).collect();

        let name = |group: usize| match (group.checked_sub(1).map(|below| cuts[below]), cuts.get(group)) {
            (Some(low), Some(&high)) => format!("{} to {}", number(low), number(high)),
            (Some(low), None) => format!("{} or more", number(low)),
            (None, Some(&high)) => format!("below {}", number(high)),
            (None, None) => "any value".into(),
        };
        PredictionGroups { names: (0..=cuts.len()).map(name).collect(), cuts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_that_disagree_widen_the_variance() {
        let task = Numbers { mean: 0.0, std: 1.0, bins: None };
        // Two unit Gaussians at 1 and 5 have the mean 3, and their means have the variance 4.
        let draws = [array![[1.0, 0.0]], array![[5.0, 0.0]]];
        assert_eq!(task.mixture(&draws, 1.0).unwrap(), array![[3.0, 5.0]]);
        assert_eq!(task.mixture(&draws, 2.0).unwrap(), array![[3.0, 6.0]]);
    }
}
