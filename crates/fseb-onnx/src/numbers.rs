//! From the mean outputs of the networks to a calibrated number, its interval and its chance of an error.

use std::f64::consts::SQRT_2;

use fseb_decide::resolved::{Binned, Gaussian, ResolvedLater};
use fseb_decide::{GAUSSIAN_OUTPUTS, Numbers, TargetBins};
use fseb_metrics::{QuantileFunction, normal_level};
use ndarray::Array2;

use crate::graph::Value;
use crate::proto::{Attribute, Element};
use crate::value::mix;

/// A value that a distribution cannot reach has a normal score of this size.
const UNREACHABLE: f64 = 1e6;

/// The answer for a number, in the target's units.
#[derive(Clone, Copy)]
pub(crate) struct Estimate<'g> {
    pub mean: Value<'g>,
    pub lower: Value<'g>,
    pub upper: Value<'g>,
    pub ambiguity: Value<'g>,
    /// These are at the scores of a `QuantileFunction`, before the limits are applied.
    quantiles: Value<'g>,
    limits: [f64; 2],
}

impl<'g> Estimate<'g> {
    pub(crate) fn of_gaussian(distributions: Value<'g>, task: &Numbers, calibration: Gaussian) -> Self {
        let mean = distributions.column(0) * task.std + task.mean;
        let ambiguity = (distributions.column(1) * calibration.scale + calibration.floor).sqrt();
        let std = ambiguity * task.std;
        Self {
            mean,
            lower: mean - std * calibration.reach,
            upper: mean + std * calibration.reach,
            ambiguity,
            quantiles: mean + std * mean.graph.vector(QuantileFunction::scores()),
            limits: [f64::NEG_INFINITY, f64::INFINITY],
        }
    }

    /// Blends the Gaussian and the bins of each row.
    pub(crate) fn of_bins(distributions: Value<'g>, task: &Numbers, bins: &TargetBins, calibration: &Binned) -> Self {
        let (graph, blend) = (distributions.graph, calibration.blend);
        let limits @ [lowest, highest] = bins.limits();
        let probabilities = probabilities_of_bins(distributions, bins);
        let bin_means = graph.vector(bins.bins.iter().map(|bin| bin.mean));
        let bin_variances = graph.vector(bins.bins.iter().map(|bin| bin.variance));
        let binned_mean = (probabilities * bin_means).sum();
        let binned_variance = (probabilities * (bin_variances + (bin_means - binned_mean).squared())).sum();

        let gaussian_mean = (distributions.column(0) * task.std + task.mean).clamp(lowest, highest);
        let mean = mix(gaussian_mean, binned_mean, blend.moments_share).clamp(lowest, highest);
        let variance = mix(distributions.column(1) * task.std.powi(2), binned_variance, blend.moments_share);
        let std = (variance * blend.scale + blend.floor).max(f64::MIN_POSITIVE).sqrt();
        let of_gaussian = mean + std * graph.vector(QuantileFunction::scores());
        let blended = mix(of_gaussian, quantiles_of_bins(probabilities, bins), blend.quantiles_share);
        let quantiles = at_scores(blended, mean.zeros() + graph.vector(calibration.normal_scores));

        let mut reach = mean.zeros() + calibration.reach;
        for (index, &[least_mean, least_reach]) in calibration.fifths.iter().enumerate() {
            let start = if index == 0 { f64::NEG_INFINITY } else { least_mean };
            reach = mean.below(start).select(reach, calibration.reach.max(least_reach));
        }
        let [lower, upper] = [0.0 - reach, reach].map(|score| {
            let end = if calibration.reach.is_finite() { at_scores(quantiles, score) } else { score };
            end.clamp(lowest, highest)
        });
        Self { mean, lower: lower.min(mean), upper: upper.max(mean), ambiguity: std, quantiles, limits }
    }

    /// Moves the answers of the rows that have a horizon along the trend, and widens them.
    pub(crate) fn forecast(self, later: &ResolvedLater, horizon: Value<'g>) -> Self {
        let change = horizon * later.trend.slope + later.trend.level;
        let widening = widening(later, horizon);
        let (shift, widening) = if later.trend.is_exponential {
            let factor = change.clamp(-30.0, 30.0).exp();
            (self.mean * (factor - 1.0), widening * factor.max(1.0))
        } else {
            (change, widening)
        };
        let moved = |value| horizon.above(0.0).select(self.mean + shift + widening * (value - self.mean), value);
        let [lowest, highest] = self.limits;
        let [mean, lower, upper] = [self.mean, self.lower, self.upper].map(|value| moved(value).clamp(lowest, highest));
        Self { mean, lower, upper, quantiles: moved(self.quantiles), ..self }
    }

    /// The chance of a miss by more than `tolerance`.
    pub(crate) fn risk(&self, tolerance: f64) -> Value<'g> {
        let quantiles = self.quantiles.clamp(self.limits[0], self.limits[1]);
        let [low, high] = [self.mean - tolerance, self.mean + tolerance];
        let of_low = score_of(low, quantiles, quantiles.below(low).count());
        let of_high = score_of(high, quantiles, (!quantiles.above(high)).count());
        level_of(of_low) + level_of(0.0 - of_high)
    }
}

fn probabilities_of_bins<'g>(distributions: Value<'g>, bins: &TargetBins) -> Value<'g> {
    let (graph, count) = (distributions.graph, bins.bins.len());
    let smoothing = bins.smoothed(Array2::eye(count).view()).mapv(f64::from);
    let outputs = distributions.columns(GAUSSIAN_OUTPUTS..GAUSSIAN_OUTPUTS + count);
    let logits = outputs.binary("MatMul", graph.doubles(smoothing.view()));
    (logits + graph.vector(bins.bins.iter().map(|bin| bin.share.ln()))).softmax().max(f64::MIN_POSITIVE)
}

/// The quantile at each score of a `QuantileFunction`. Within a bin, values lie as they did in training.
fn quantiles_of_bins<'g>(probabilities: Value<'g>, bins: &TargetBins) -> Value<'g> {
    let graph = probabilities.graph;
    let levels = graph.vector(QuantileFunction::scores().map(normal_level));
    let up_to = probabilities.binary("CumSum", graph.integers(&[1]).unary("Squeeze"));
    let is_passed = up_to.with_last_axis().below(levels).as_double();
    let passed = graph.apply("ReduceSum", &[is_passed, graph.integers(&[1])], vec![Attribute::integer("keepdims", 0)]);
    let bin = passed.min(bins.bins.len() as f64 - 1.0);

    let of_bin = probabilities.pick(bin);
    let intervals = bins.bins[0].quantiles.len() as f64 - 1.0;
    let place = ((levels - up_to.pick(bin) + of_bin) / of_bin).clamp(0.0, 1.0) * intervals;
    let interval = place.floor().min(intervals - 1.0);
    let first = bin * (intervals + 1.0) + interval;
    let table = graph.vector(bins.bins.iter().flat_map(|bin| bin.quantiles));
    mix(table.look_up(first), table.look_up(first + 1.0), place - interval)
}

/// The first normal score of a `QuantileFunction`, the step between two, and the index of its last segment.
fn grid() -> [f64; 3] {
    let scores = QuantileFunction::scores();
    [scores[0], scores[1] - scores[0], scores.len() as f64 - 2.0]
}

/// The quantiles at other normal `scores`, which must be finite.
fn at_scores<'g>(quantiles: Value<'g>, scores: Value<'g>) -> Value<'g> {
    let [first, step, last_segment] = grid();
    let place = (scores - first) / step;
    let segment = place.floor().clamp(0.0, last_segment);
    mix(quantiles.pick(segment), quantiles.pick(segment + 1.0), place - segment)
}

/// The normal score of a value that has so many of the quantiles below it.
fn score_of<'g>(value: Value<'g>, quantiles: Value<'g>, points_below: Value<'g>) -> Value<'g> {
    let [first, step, last_segment] = grid();
    let segment = (points_below - 1.0).clamp(0.0, last_segment);
    let start = quantiles.pick(segment);
    let rise = quantiles.pick(segment + 1.0) - start;
    let score = (segment + (value - start) / rise) * step + first;
    let if_flat = points_below.equals(0.0).select(-UNREACHABLE, UNREACHABLE);
    rise.above(0.0).select(score, if_flat).clamp(-UNREACHABLE, UNREACHABLE)
}

/// The probability that a standard normal value is below the score. Not every runtime has `Erf` for doubles.
fn level_of(score: Value) -> Value {
    (1.0 + (score / SQRT_2).cast(Element::Float).unary("Erf").as_double()) / 2.0
}

/// The growth of the variance is linear between the bands. Past the last, it is in proportion to the horizon.
fn widening<'g>(later: &ResolvedLater, horizon: Value<'g>) -> Value<'g> {
    let mut growth = horizon.zeros() + later.bands.first().map_or(0.0, |first| first.growth);
    for [before, after] in later.bands.array_windows() {
        growth = growth + horizon.shares_passed(&[before.horizon, after.horizon]) * (after.growth - before.growth);
    }
    if let Some(last) = later.bands.last() {
        growth = growth + (horizon / last.horizon - 1.0).max(0.0) * last.growth;
    }
    (1.0 + growth.clamp(0.0, 1e30)).sqrt()
}
