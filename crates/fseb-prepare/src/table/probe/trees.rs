//! Extremely randomised trees (Geurts et al., 2006). They are quick, need no settings, and remember single rows.

use fseb_data::Stream;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::RngExt;

const TREES: usize = 15;
/// A node is a leaf from this depth on, which only a column of many ties reaches.
const DEEPEST: usize = 40;

/// Grows trees on some rows, and passes the rows to be predicted down with them, so that no tree is kept.
struct Grower<'a> {
    features: &'a [&'a [f64]],
    targets: ArrayView2<'a, f64>,
    stream: &'a mut Stream,
    /// The sum of the predictions so far, for each row.
    sums: Array2<f64>,
}

/// Trains on some rows of these columns, and returns the prediction for each of the `tested` rows.
pub(super) fn predict(
    features: &[&[f64]],
    targets: ArrayView2<f64>,
    training: &[usize],
    tested: &[usize],
    stream: &mut Stream,
) -> Array2<f64> {
    let mut grower = Grower { features, targets: targets.view(), stream, sums: Array2::zeros(targets.dim()) };
    for _ in 0..TREES {
        grower.grow(training, tested, 0);
    }
    grower.sums.select(Axis(0), tested) / TREES as f64
}

impl Grower<'_> {
    fn grow(&mut self, training: &[usize], tested: &[usize], depth: usize) {
        if tested.is_empty() || training.is_empty() {
            return;
        }
        let total = self.sum_of(training.iter().copied()).0;
        let is_pure = training.iter().all(|&row| self.targets.row(row) == self.targets.row(training[0]));
        let cut = if is_pure || depth == DEEPEST { None } else { self.best_cut(training, &total) };
        let Some((feature, threshold)) = cut else {
            let share = (training.len() as f64).recip();
            return tested.iter().for_each(|&row| self.sums.row_mut(row).scaled_add(share, &total));
        };
        let values = self.features[feature];
        let sides = |rows: &[usize]| rows.iter().partition::<Vec<usize>, _>(|&&row| values[row] <= threshold);
        let (training_below, training_above) = sides(training);
        let (tested_below, tested_above) = sides(tested);
        self.grow(&training_below, &tested_below, depth + 1);
        self.grow(&training_above, &tested_above, depth + 1);
    }

    /// The sum of the targets of some rows, and their number.
    fn sum_of(&self, rows: impl Iterator<Item = usize>) -> (Array1<f64>, f64) {
        let mut sum = Array1::zeros(self.targets.ncols());
        let mut count = 0.0;
        for row in rows {
            sum.iter_mut().enumerate().for_each(|(column, sum)| *sum += self.targets[[row, column]]);
            count += 1.0;
        }
        (sum, count)
    }

    /// The best of a few random cuts, as its feature and its threshold. Each lies between the values of two rows.
    fn best_cut(&mut self, rows: &[usize], total: &Array1<f64>) -> Option<(usize, f64)> {
        let wanted = self.features.len().isqrt().clamp(4, 12);
        let mut cuts = Vec::new();
        for _ in 0..4 * wanted * self.features.len().min(1) {
            let feature = self.stream.random_range(0..self.features.len());
            let values = self.features[feature];
            let one = values[rows[self.stream.random_range(0..rows.len())]];
            let (before, after) = rows.split_at(self.stream.random_range(0..rows.len()));
            let Some(other) = after.iter().chain(before).map(|&row| values[row]).find(|&value| value != one) else {
                continue;
            };
            let threshold = one + (other - one) * self.stream.random::<f64>();
            let (below, count) = self.sum_of(rows.iter().copied().filter(|&row| values[row] <= threshold));
            let above = total - &below;
            let gain = below.dot(&below) / count + above.dot(&above) / (rows.len() as f64 - count);
            cuts.extend(gain.is_finite().then_some((gain, feature, threshold)));
            if cuts.len() == wanted {
                break;
            }
        }
        cuts.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, feature, threshold)| (feature, threshold))
    }
}
