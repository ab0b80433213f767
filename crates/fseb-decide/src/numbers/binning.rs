//! Cutting a regression's target into bins, and finding its natural range.

use std::f64::consts::PI;

use super::bins::{BIN_QUANTILES, Bin, TargetBins};

/// A value that at least this share of the rows have gets a bin of its own.
const POINT_MASS: f64 = 0.02;
const MOST_BINS: usize = 30;

/// Bins these finite values, of which at least two must differ.
pub(crate) fn bins_of(values: &[f64]) -> TargetBins {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rows = sorted.len();
    let is_point_mass = |run: &[f64]| run.len() >= 5 && run.len() as f64 >= POINT_MASS * rows as f64;
    let runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();

    // The other values share the bins. Those in the tails are narrower in level, since their values lie further apart.
    let spread_rows: usize = runs.iter().filter(|run| !is_point_mass(run)).map(|run| run.len()).sum();
    let count = (spread_rows / 20).clamp(2, MOST_BINS);
    // The arcsine law crowds levels toward both ends, and this is halfway between it and even levels.
    let bin_at = |rank: usize| {
        let level = rank as f64 / spread_rows as f64;
        (count as f64 * (level + (1.0 - 2.0 * level).acos() / PI) / 2.0) as usize
    };
    let mut starts = Vec::new();
    let mut start = 0;
    let mut rank = 0;
    let mut last_bin = None;
    for run in &runs {
        let bin = (!is_point_mass(run)).then(|| bin_at(rank));
        if bin.is_none() || bin != last_bin {
            starts.push(start);
        }
        last_bin = bin;
        rank += if bin.is_some() { run.len() } else { 0 };
        start += run.len();
    }
    starts.push(rows);
    let bins = starts.array_windows().map(|&[start, end]| describe(&sorted[start..end], rows)).collect();

    let least = sorted[0];
    let greatest = sorted[rows - 1];
    // Many rows at the very end show a cap, or the end of a scale.
    let is_limit = |run: &[f64]| is_point_mass(run) && run.len() >= 10;
    let is_share_of = |whole: f64| {
        let crowds_the_top = sorted[rows - 1 - rows / 100] >= 0.95 * whole;
        (0.0..0.1 * whole).contains(&least) && greatest <= whole && crowds_the_top
    };
    let lowest = if is_limit(runs[0]) { Some(least) } else { (least >= 0.0).then_some(0.0) };
    let highest = if is_limit(runs[runs.len() - 1]) {
        Some(greatest)
    } else if greatest <= 0.0 {
        Some(0.0)
    } else {
        [1.0, 100.0].into_iter().find(|&whole| is_share_of(whole))
    };
    TargetBins { bins, lowest, highest }
}

fn describe(sorted: &[f64], all_rows: usize) -> Bin {
    let values = ndarray::aview1(sorted);
    let quantile = |index: usize| {
        let place = ((sorted.len() - 1) * index) as f64 / (BIN_QUANTILES - 1) as f64;
        let below = sorted[place.floor() as usize];
        below + (sorted[place.ceil() as usize] - below) * place.fract()
    };
    Bin {
        share: sorted.len() as f64 / all_rows as f64,
        mean: values.mean().unwrap_or_default(),
        variance: values.var(0.0),
        quantiles: std::array::from_fn(quantile),
    }
}

/// The bin of a value. One that lies between two bins, or past the last, goes to the one below it.
pub(crate) fn bin_of(bins: &TargetBins, value: f64) -> usize {
    bins.bins.partition_point(|bin| bin.quantiles[0] <= value).saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frequent_value_has_a_bin_of_its_own_and_outputs_of_zero_give_the_targets_distribution() {
        let values: Vec<_> = (0..1000).map(|row| f64::from(row - 599).max(0.0)).collect();
        let bins = bins_of(&values);
        assert_eq!((bins.bins[0].share, bins.bins[0].quantiles), (0.6, [0.0; BIN_QUANTILES]));
        assert_eq!([0.0, 1.0, 1e9].map(|value| bin_of(&bins, value)), [0, 1, bins.bins.len() - 1]);

        let outputs = ndarray::Array2::zeros((1, bins.bins.len()));
        let probabilities: Vec<_> = bins.probabilities(outputs.view()).into_iter().map(f64::from).collect();
        assert!((bins.mean(&probabilities) - 80.2).abs() < 1e-3);
        // The normal scores 0 and 1 are the levels 0.5 and 0.841.
        let quantiles = bins.quantiles(&probabilities);
        assert_eq!([quantiles[12], quantiles[16].round()], [0.0, 242.0]);
    }

    #[test]
    fn a_sign_a_cap_and_a_share_are_natural_limits() {
        let limits = |value: fn(f64) -> f64| {
            let bins = bins_of(&(0..500).map(|row| value(f64::from(row))).collect::<Vec<_>>());
            (bins.lowest, bins.highest)
        };
        assert_eq!(limits(|x| x - 250.0), (None, None));
        assert_eq!(limits(|x| x + 7.0), (Some(0.0), None));
        assert_eq!(limits(|x| -x - 7.0), (None, Some(0.0)));
        assert_eq!(limits(|x| x.clamp(30.0, 450.0)), (Some(30.0), Some(450.0)));
        assert_eq!(limits(|x| x / 510.0), (Some(0.0), Some(1.0)));
    }
}
