//! Averaging the predictions of the members of an ensemble, one member at a time.

use ndarray::{Array1, Axis};

use crate::any_task::AnyTask;
use crate::task::Distributions;

/// The running mean of the distributions that several members give for the same rows.
pub struct RunningMean {
    sums: Distributions,
    /// The sum of the squares of each row's first column, which for a regression is its mean.
    squares: Array1<f64>,
    counts: Array1<f64>,
}

impl RunningMean {
    /// Begins with no member, for this many rows.
    pub fn new(rows: usize, task: &AnyTask) -> Self {
        let sums = Distributions::zeros((rows, task.outputs()));
        Self { sums, squares: Array1::zeros(rows), counts: Array1::zeros(rows) }
    }

    /// Adds one member's distributions for these rows.
    pub fn add(&mut self, rows: impl IntoIterator<Item = usize>, distributions: &Distributions) {
        for (row, distribution) in rows.into_iter().zip(distributions.outer_iter()) {
            self.sums.row_mut(row).scaled_add(1.0, &distribution);
            self.squares[row] += distribution[0].powi(2);
            self.counts[row] += 1.0;
        }
    }

    /// The variance of the members' means, for each row of a regression.
    pub fn variance_of_means(&self) -> Array1<f64> {
        let means = &self.sums.column(0) / &self.counts;
        // Rounding can take the difference just below zero.
        (&self.squares / &self.counts - means.pow2()).clamp(0.0, f64::INFINITY)
    }

    /// The mean of the distributions. A regression's variance also gets `disagreement` times the variance of the
    /// members' means, so that a factor of 1 gives the moments of their mixture.
    pub fn mean(&self, task: &AnyTask, disagreement: f64) -> Distributions {
        let mut mean = &self.sums / &self.counts.view().insert_axis(Axis(1));
        task.add_disagreement(&mut mean, disagreement, &self.variance_of_means());
        mean
    }
}
