//! The held-out predictions that every score and figure is made from.

use crate::prediction::Prediction;
use crate::train::labels::Labels;

pub(in crate::train) struct HeldOut<'a> {
    /// The row of the data set that each prediction is for.
    pub rows: &'a [usize],
    pub predictions: Vec<Prediction>,
    /// The index of each true class, or each true value in the target's units.
    pub truths: Vec<f64>,
}

impl<'a> HeldOut<'a> {
    pub(in crate::train) fn new(labels: &Labels, rows: &'a [usize], predictions: Vec<Prediction>) -> Self {
        let truths = rows.iter().map(|&row| labels.targets[row].truth()).collect();
        Self { rows, predictions, truths }
    }

    /// Each prediction with its truth.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&Prediction, f64)> {
        self.predictions.iter().zip(self.truths.iter().copied())
    }
}
