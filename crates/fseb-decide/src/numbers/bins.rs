//! The bins of a regression's target, over which a network predicts a distribution of any shape.
//!
//! The logit of a bin is the logarithm of its share of the training rows, plus what the network says. Outputs of zero
//! therefore mean the target's own distribution, which is what the function-space prior pulls toward.

use std::sync::LazyLock;

use fseb_metrics::{QuantileFunction, normal_level};
use ndarray::{Array1, Array2, ArrayView2};
use serde::{Deserialize, Serialize};

/// An output also moves the logits of the other bins, by this factor for each bin that lies between.
const NEIGHBOUR_WEIGHT: f32 = 0.6;
/// Each bin keeps this many quantiles of its values.
pub(crate) const BIN_QUANTILES: usize = 9;

/// The levels at which a [`QuantileFunction`] is stored.
static LEVELS: LazyLock<[f64; 25]> = LazyLock::new(|| QuantileFunction::scores().map(normal_level));

/// This is part of the model format. Values are in the target's own units.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TargetBins {
    /// They are in rising order.
    pub bins: Vec<Bin>,
    /// No prediction is below this, if the target has a natural floor.
    pub lowest: Option<f64>,
    /// No prediction is above this, if the target has a natural ceiling.
    pub highest: Option<f64>,
}

/// The training values that lie in one bin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bin {
    /// Their share of all training values.
    pub share: f64,
    /// Their mean.
    pub mean: f64,
    /// Their variance.
    pub variance: f64,
    /// They are evenly spaced in level, from the least value to the greatest.
    pub quantiles: [f64; BIN_QUANTILES],
}

impl Bin {
    fn quantile(&self, level: f64) -> f64 {
        let place = level.clamp(0.0, 1.0) * (BIN_QUANTILES - 1) as f64;
        let below = (place as usize).min(BIN_QUANTILES - 2);
        self.quantiles[below] + (self.quantiles[below + 1] - self.quantiles[below]) * (place - below as f64)
    }
}

impl TargetBins {
    /// The least and the greatest value that can be predicted.
    pub fn limits(&self) -> [f64; 2] {
        [self.lowest.unwrap_or(f64::NEG_INFINITY), self.highest.unwrap_or(f64::INFINITY)]
    }

    /// Adds to each value those of the other bins in its row, weighted by their distance. The map is its own transpose.
    pub fn smoothed(&self, values: ArrayView2<f32>) -> Array2<f32> {
        let count = self.bins.len();
        let weights: Vec<_> = (0..count).map(|distance| NEIGHBOUR_WEIGHT.powi(distance as i32)).collect();
        values.dot(&Array2::from_shape_fn((count, count), |(from, to)| weights[from.abs_diff(to)]))
    }

    /// Turns a network's outputs, `[rows, bins]`, into the probabilities of the bins.
    pub fn probabilities(&self, outputs: ArrayView2<f32>) -> Array2<f32> {
        let shares: Array1<f32> = self.bins.iter().map(|bin| bin.share as f32).collect();
        let mut values = self.smoothed(outputs);
        for mut row in values.outer_iter_mut() {
            let highest = row.fold(f32::NEG_INFINITY, |highest, &logit| highest.max(logit));
            // The floor keeps subnormal numbers, which are slow, out of the gradients.
            row.zip_mut_with(&shares, |logit, share| *logit = share * (*logit - highest).max(-30.0).exp());
            row *= row.sum().recip();
        }
        values
    }

    pub(crate) fn mean(&self, probabilities: &[f64]) -> f64 {
        self.bins.iter().zip(probabilities).map(|(bin, probability)| probability * bin.mean).sum()
    }

    pub(crate) fn variance(&self, probabilities: &[f64]) -> f64 {
        let mean = self.mean(probabilities);
        let of_bin = |(bin, probability): (&Bin, &f64)| probability * (bin.variance + (bin.mean - mean).powi(2));
        self.bins.iter().zip(probabilities).map(of_bin).sum()
    }

    /// The quantile at each of the scores of a [`QuantileFunction`]. Within a bin, values lie as they did in training.
    pub(crate) fn quantiles(&self, probabilities: &[f64]) -> [f64; 25] {
        let mut bin = 0;
        let mut below_bin = 0.0;
        LEVELS.map(|level| {
            while bin + 1 < self.bins.len() && below_bin + probabilities[bin] < level {
                below_bin += probabilities[bin];
                bin += 1;
            }
            self.bins[bin].quantile((level - below_bin) / probabilities[bin])
        })
    }
}
