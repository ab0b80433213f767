//! The held-out predictions that every score and figure is made from.

use crate::prediction::Prediction;
use crate::train::labels::Labels;

pub(in crate::train) struct HeldOut<'a> {
    /// The row of the data set that each prediction is for.
    pub rows: &'a [usize],
    pub predictions: Vec<Prediction>,
    /// The index of each true class, or each true value in the target's units.
    pub truths: Vec<f64>,
    /// The loss of each likeliest class or mean, whatever costs later make of the predictions.
    pub likeliest_losses: Vec<f64>,
}

impl<'a> HeldOut<'a> {
    pub(in crate::train) fn new(labels: &Labels, rows: &'a [usize], predictions: Vec<Prediction>) -> Self {
        let truths: Vec<_> = rows.iter().map(|&row| labels.targets[row].truth()).collect();
        let likeliest_losses =
            predictions.iter().zip(&truths).map(|(prediction, &truth)| prediction.answer.loss(truth)).collect();
        Self { rows, predictions, truths, likeliest_losses }
    }

    /// The losses of the likeliest answers, from the least uncertain example to the most.
    pub(in crate::train) fn losses_by_uncertainty(&self) -> Vec<f64> {
        let mut pairs: Vec<_> = self.predictions.iter().zip(&self.likeliest_losses).collect();
        pairs.sort_by(|(a, _), (b, _)| a.uncertainty.total_cmp(&b.uncertainty));
        pairs.into_iter().map(|(_, &loss)| loss).collect()
    }

    /// Each prediction with its truth.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&Prediction, f64)> {
        self.predictions.iter().zip(self.truths.iter().copied())
    }
}
