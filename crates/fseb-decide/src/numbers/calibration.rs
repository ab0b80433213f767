//! From the outputs of a regression to a calibrated distribution, and its conformal interval.
//!
//! A network gives both a Gaussian and a distribution over bins. The first can extrapolate and be as sharp as it likes,
//! and the second can be skewed or have a mass at one value. Held-out rows decide how the two are blended.

use fseb_metrics::{HeldOutScores, QuantileFunction, normal_score};
use ndarray::{Array2, ArrayView1, s};
use serde::{Deserialize, Serialize};

use super::bins::TargetBins;
use super::task::{GAUSSIAN_OUTPUTS, Numbers};
use crate::answer::Answer;
use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::prediction::Reason;
use crate::task::{Calibrator, Distributions, Task};
use crate::uncertainty_rule::UncertaintyRule;

/// The coverage in each fifth of the predictions may fall this far short of the level, beyond its standard error.
const SLACK_OF_A_FIFTH: f64 = 0.02;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ValueCalibration {
    pub blend: Blend,
    /// The blend's normal scores of the held-out values, at each level of a [`QuantileFunction`].
    pub normal_scores: [f64; 25],
    /// This multiplies the variance, and the square of every normal score.
    pub narrowing: f64,
    /// How far out an interval had to reach to hold each held-out value, as a normal score.
    pub reaches: HeldOutScores,
    pub fifths: Vec<Fifth>,
}

/// A fifth of the held-out rows, in the order of their predictions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fifth {
    pub least_mean: f64,
    pub reaches: HeldOutScores,
}

impl Fifth {
    /// The reach below which these rows would clearly be covered too seldom. Rows that are sure to be 0 are always
    /// covered, and that must not make up for too many misses among the others.
    pub(crate) fn least_reach(&self, coverage: f64) -> f64 {
        let standard_error = (coverage * (1.0 - coverage) / self.reaches.rows() as f64).sqrt();
        let reach = self.reaches.threshold(coverage - SLACK_OF_A_FIFTH - standard_error);
        reach.ok().filter(|reach| reach.is_finite()).unwrap_or(0.0)
    }
}

/// How much the bins count beside the Gaussian.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Blend {
    /// Their share of the mean and of the variance.
    pub moments_share: f64,
    /// Their share of each quantile.
    pub quantiles_share: f64,
    /// The blended variance `v` becomes `scale·v + floor`, in the target's units.
    pub scale: f64,
    /// See [`scale`](Self::scale).
    pub floor: f64,
}

/// What the Gaussian and the bins each say of one row, in the target's units.
pub(crate) struct Heads {
    means: [f64; 2],
    variances: [f64; 2],
    binned_quantiles: [f64; 25],
    limits: [f64; 2],
}

impl Heads {
    /// Reads each row of the distributions. The task must have bins.
    pub(crate) fn of_rows(task: &Numbers, distributions: &Distributions) -> Result<Vec<Self>> {
        let Numbers { mean, std, bins: Some(bins) } = task else { return Err(Error::OtherTask) };
        let of_row = |(row, of_bins): (ArrayView1<f64>, Vec<f64>)| {
            Self::new(mean + std * row[0], std * std * row[1], bins, &of_bins)
        };
        Ok(distributions.outer_iter().zip(probabilities_of_bins(bins, distributions)).map(of_row).collect())
    }

    /// Takes the mean and the variance of the Gaussian, and the probabilities of the bins.
    fn new(mean: f64, variance: f64, bins: &TargetBins, probabilities: &[f64]) -> Self {
        let [lowest, highest] = bins.limits();
        Self {
            means: [mean.max(lowest).min(highest), bins.mean(probabilities)],
            variances: [variance, bins.variance(probabilities)],
            binned_quantiles: bins.quantiles(probabilities),
            limits: [lowest, highest],
        }
    }
}

fn probabilities_of_bins(bins: &TargetBins, distributions: &Distributions) -> impl Iterator<Item = Vec<f64>> + use<> {
    let outputs = distributions.slice(s![.., GAUSSIAN_OUTPUTS..]).mapv(|output| output as f32);
    let probabilities = bins.probabilities(outputs.view());
    (0..probabilities.nrows()).map(move |row| probabilities.row(row).iter().map(|&share| f64::from(share)).collect())
}

/// Takes this share of the second value, and the rest of the first.
fn mix([first, second]: [f64; 2], share: f64) -> f64 {
    (1.0 - share) * first + share * second
}

impl Blend {
    pub(crate) fn mean(&self, heads: &Heads) -> f64 {
        mix(heads.means, self.moments_share).max(heads.limits[0]).min(heads.limits[1])
    }

    /// The [`mean`](Self::mean) of each row. This spares the work of their quantiles.
    fn means(&self, task: &Numbers, distributions: &Distributions) -> Result<Vec<f64>> {
        let Numbers { mean, std, bins: Some(bins) } = task else { return Err(Error::OtherTask) };
        let [lowest, highest] = bins.limits();
        let within_limits = |value: f64| value.max(lowest).min(highest);
        let of_row = |(standardised, of_bins): (&f64, Vec<f64>)| {
            within_limits(mix([within_limits(mean + std * standardised), bins.mean(&of_bins)], self.moments_share))
        };
        Ok(distributions.column(0).iter().zip(probabilities_of_bins(bins, distributions)).map(of_row).collect())
    }

    pub(crate) fn variance(&self, heads: &Heads) -> f64 {
        (self.scale * mix(heads.variances, self.moments_share) + self.floor).max(f64::MIN_POSITIVE)
    }

    pub(crate) fn distribution(&self, heads: &Heads) -> QuantileFunction {
        let mean = self.mean(heads);
        let std = self.variance(heads).sqrt();
        let scores = QuantileFunction::scores();
        let quantile = |index| mix([mean + std * scores[index], heads.binned_quantiles[index]], self.quantiles_share);
        QuantileFunction::new(std::array::from_fn(quantile)).within(heads.limits[0], heads.limits[1])
    }
}

/// Moves each quantile of a blend to where the held-out values say that it is.
pub(crate) fn recalibrated(blend: &QuantileFunction, normal_scores: &[f64; 25], heads: &Heads) -> QuantileFunction {
    // The limits are applied last, so that the level at which a distribution leaves its limit is not rounded.
    let unlimited = blend.clone().within(f64::NEG_INFINITY, f64::INFINITY);
    QuantileFunction::new(normal_scores.map(|score| unlimited.at_score(score))).within(heads.limits[0], heads.limits[1])
}

impl ValueCalibration {
    /// Where only one side can miss, an interval still reaches as far as the quantile of its coverage.
    pub(crate) fn overall_reach(&self, coverage: f64) -> Result<f64> {
        Ok(self.reaches.threshold(coverage)?.max(normal_score(coverage)))
    }

    /// The [`normal_scores`](Self::normal_scores) of new rows.
    pub(crate) fn narrowed_scores(&self) -> [f64; 25] {
        let unnarrowed = QuantileFunction::new(self.normal_scores);
        QuantileFunction::scores().map(|score| unnarrowed.at_score(score * self.narrowing.sqrt()))
    }
}

impl Calibrator for ValueCalibration {
    type Task = Numbers;

    fn answers(&self, task: &Numbers, distributions: &Distributions, policy: &Policy) -> Result<Vec<Answer>> {
        let coverage = policy.coverage;
        let overall_reach = self.overall_reach(coverage)?;
        let least_reaches: Vec<_> = self.fifths.iter().map(|fifth| fifth.least_reach(coverage)).collect();
        let normal_scores = self.narrowed_scores();
        let answer = |heads: &Heads| {
            let mean = self.blend.mean(heads);
            let fifth = self.fifths.partition_point(|fifth| fifth.least_mean <= mean).saturating_sub(1);
            let reach = overall_reach.max(least_reaches.get(fifth).copied().unwrap_or(0.0));
            let distribution = recalibrated(&self.blend.distribution(heads), &normal_scores, heads);
            Answer::Value {
                mean,
                std: (self.narrowing * self.blend.variance(heads)).sqrt(),
                // A very skewed distribution has its mean outside its central interval, which is then stretched to it.
                lower: distribution.at_score(-reach).min(mean),
                upper: distribution.at_score(reach).max(mean),
                coverage,
                distribution: Box::new(distribution),
            }
        };
        Ok(Heads::of_rows(task, distributions)?.iter().map(answer).collect())
    }

    fn ambiguities(&self, task: &Numbers, distributions: &Distributions, _: UncertaintyRule) -> Result<Vec<f64>> {
        Ok(Heads::of_rows(task, distributions)?.iter().map(|heads| self.blend.variance(heads).sqrt()).collect())
    }

    fn reason_of_ambiguity(&self, _: &Numbers, _: &Answer) -> Reason {
        Reason::Imprecise
    }

    /// That is the predicted value.
    fn explained(&self, task: &Numbers, of_members: &[Array2<f32>], _: &Answer) -> Result<Vec<f64>> {
        self.blend.means(task, &task.mixture(of_members, 1.0)?)
    }

    fn shortfall(&self, _: &Numbers, policy: &Policy) -> Option<String> {
        self.reaches.shortfall(policy.coverage).map(|shortfall| format!("intervals are unbounded: {shortfall}"))
    }

    fn note(&self) -> Option<String> {
        let shape = match self.blend.quantiles_share {
            0.0 => "one shape for all rows, scaled to each".to_owned(),
            share => format!("a shape that is {:.0}% each row's own", 100.0 * share),
        };
        Some(format!("intervals have {shape}, as that suits held-out rows best"))
    }

    fn narrow(&mut self, task: &Numbers, held_out: &Distributions, savings: &[f64]) -> Result<()> {
        let saved_share = |(saving, heads): (&f64, &Heads)| saving * task.std * task.std / self.blend.variance(heads);
        let saved_shares: f64 = savings.iter().zip(&Heads::of_rows(task, held_out)?).map(saved_share).sum();
        self.narrowing = (1.0 - saved_shares / savings.len() as f64).max(0.5);
        Ok(())
    }

    fn width_factor(&self) -> f64 {
        self.narrowing.sqrt()
    }
}
