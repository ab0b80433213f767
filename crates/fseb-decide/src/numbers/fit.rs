//! Fitting the calibration of a regression to held-out rows.

use fseb_metrics::{HeldOutScores, QuantileFunction, interval_score, normal_level, normal_score};

use super::calibration::{Blend, Fifth, Heads, ValueCalibration, recalibrated};
use super::task::Numbers;
use crate::error::Result;
use crate::task::Distributions;

/// The bins get one of these shares. The most even come first, and so win ties.
const SHARES: [f64; 5] = [0.5, 0.25, 0.75, 0.0, 1.0];
/// A learned variance is too sure of some rows, so one of these shares of it is replaced by its mean.
const CONSTANT_SHARES: [f64; 9] = [1e-6, 0.003, 0.03, 0.1, 0.2, 0.35, 0.5, 0.75, 0.95];
/// About this many rows are enough to choose the share of the quantiles.
const ROWS_TO_CHOOSE: usize = 3000;
/// A quantile of the normal scores is believed only if at least this many rows lie beyond it.
const ROWS_BEYOND: f64 = 4.0;
/// Multiples of this, less their whole part, spread evenly over 0 to 1.
const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

/// A held-out row, and its true value.
type Pair<'a> = (&'a Heads, f64);

impl ValueCalibration {
    pub(crate) fn fit(task: &Numbers, distributions: &Distributions, truths: &[f64]) -> Result<Self> {
        let heads = Heads::of_rows(task, distributions)?;
        let rows: &[Pair] = &heads.iter().zip(truths.iter().copied()).collect::<Vec<_>>();

        let gaussian = Blend { moments_share: 0.0, quantiles_share: 0.0, scale: 1.0, floor: 0.0 };
        let blend = best(SHARES.map(|moments_share| Blend { moments_share, ..gaussian }), |blend| {
            squared_errors(blend, rows).sum()
        });
        let blend = best(CONSTANT_SHARES.map(|share| rescaled(blend, share, rows)), |blend| gaussian_nll(blend, rows));
        let sample: Vec<_> = rows.iter().copied().step_by(rows.len() / ROWS_TO_CHOOSE + 1).collect();
        let blend = best(SHARES.map(|quantiles_share| Blend { quantiles_share, ..blend }), |blend| {
            quantile_loss(blend, &sample)
        });

        let normal_scores = normal_scores(&blend, rows);
        let mut by_mean = rows.to_vec();
        by_mean.sort_by(|(a, _), (b, _)| blend.mean(a).total_cmp(&blend.mean(b)));
        let reaches = reaches(&blend, &normal_scores, &by_mean);
        let rows_per_fifth = rows.len().div_ceil(5);
        let mut fifths = Vec::new();
        for (rows, reaches) in by_mean.chunks(rows_per_fifth).zip(reaches.chunks(rows_per_fifth)) {
            fifths.push(Fifth { least_mean: blend.mean(rows[0].0), reaches: HeldOutScores::new(reaches.to_vec())? });
        }
        Ok(Self { blend, normal_scores, narrowing: 1.0, reaches: HeldOutScores::new(reaches)?, fifths })
    }
}

/// The first of the candidates with the lowest loss.
fn best<const N: usize>(candidates: [Blend; N], loss_of: impl Fn(&Blend) -> f64) -> Blend {
    let losses = candidates.each_ref().map(loss_of);
    candidates[(0..N).fold(0, |best, index| if losses[index] < losses[best] { index } else { best })]
}

fn squared_errors(blend: &Blend, rows: &[Pair]) -> impl Iterator<Item = f64> {
    rows.iter().map(|(heads, truth)| (blend.mean(heads) - truth).powi(2))
}

/// Twice the Gaussian NLL, but for a constant.
fn gaussian_nll(blend: &Blend, rows: &[Pair]) -> f64 {
    let variances = rows.iter().map(|(heads, _)| blend.variance(heads));
    squared_errors(blend, rows).zip(variances).map(|(error, variance)| error / variance + variance.ln()).sum()
}

/// Replaces a share of each variance by their mean, and then scales them to fit the errors.
fn rescaled(blend: Blend, constant_share: f64, rows: &[Pair]) -> Blend {
    let count = rows.len() as f64;
    let mean_variance = rows.iter().map(|(heads, _)| blend.variance(heads)).sum::<f64>() / count;
    let mixed = Blend { scale: 1.0 - constant_share, floor: constant_share * mean_variance, ..blend };
    let ratios = squared_errors(&mixed, rows).zip(rows).map(|(error, (heads, _))| error / mixed.variance(heads));
    let factor = (ratios.sum::<f64>() / count).max(1e-6);
    Blend { scale: factor * mixed.scale, floor: factor * mixed.floor, ..blend }
}

/// The CRPS weighs the middle of a distribution, and the interval score its tails. For a Gaussian the second is
/// about seven times the first, so this gives them equal weight.
fn quantile_loss(blend: &Blend, rows: &[Pair]) -> f64 {
    let normal_scores = normal_scores(blend, rows);
    let reach = normal_score(0.95);
    let loss = |&(heads, truth): &Pair| {
        let distribution = recalibrated(&blend.distribution(heads), &normal_scores, heads);
        let of_interval = interval_score(distribution.at_score(-reach), distribution.at_score(reach), 0.9, truth);
        distribution.crps(truth) + of_interval / 7.0
    };
    rows.iter().map(loss).sum()
}

/// The quantiles of the true values' normal scores. They would be those of a standard normal if the blend were right.
fn normal_scores(blend: &Blend, rows: &[Pair]) -> [f64; 25] {
    let score_of = |(index, &(heads, truth)): (usize, &Pair)| {
        let [least, greatest] = blend.distribution(heads).scores_of(truth);
        if least == greatest {
            return least;
        }
        // A value with a probability of its own has a range of levels, over which such rows are spread evenly.
        let [low, high] = [least, greatest].map(normal_level);
        let level = low + (high - low) * ((index + 1) as f64 * GOLDEN_RATIO).fract();
        normal_score(level.clamp(1e-12, 1.0 - 1e-12))
    };
    let mut scores: Vec<_> = rows.iter().enumerate().map(score_of).collect();
    scores.sort_by(f64::total_cmp);

    let count = rows.len() as f64;
    let furthest = -normal_score((ROWS_BEYOND / count).min(0.25));
    let quantile = |score: f64| scores[(normal_level(score) * (count - 1.0)).round() as usize].clamp(-8.0, 8.0);
    let slope = (quantile(furthest) - quantile(-furthest)) / (2.0 * furthest);
    QuantileFunction::scores().map(|score| {
        let believed = score.clamp(-furthest, furthest);
        quantile(believed) + slope * (score - believed)
    })
}

/// For each row, the least normal score out to which its interval holds its true value.
fn reaches(blend: &Blend, normal_scores: &[f64; 25], rows: &[Pair]) -> Vec<f64> {
    let reach = |&(heads, truth): &Pair| {
        let [least, greatest] = recalibrated(&blend.distribution(heads), normal_scores, heads).scores_of(truth);
        let mean = blend.mean(heads);
        let upward = if truth > mean { least } else { 0.0 };
        let downward = if truth < mean { -greatest } else { 0.0 };
        upward.max(downward).max(0.0)
    };
    rows.iter().map(reach).collect()
}
