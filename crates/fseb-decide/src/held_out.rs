//! The held-out predictions that every score and figure of a training is made from.

use crate::prediction::Prediction;
use crate::truth::Truth;

/// The predictions for the held-out examples. Each field has one entry for each.
#[derive(Debug, Clone)]
pub struct HeldOut {
    /// The predictions.
    pub predictions: Vec<Prediction>,
    /// The true answers.
    pub truths: Vec<Truth>,
    /// The loss of each likeliest class or mean, whatever costs later make of the predictions.
    pub likeliest_losses: Vec<f64>,
}

impl HeldOut {
    /// Takes predictions to which no decision has been applied.
    pub fn new(predictions: Vec<Prediction>, truths: Vec<impl Into<Truth>>) -> Self {
        let truths: Vec<Truth> = truths.into_iter().map(Into::into).collect();
        let likeliest_losses =
            predictions.iter().zip(&truths).map(|(prediction, &truth)| prediction.answer.loss(truth)).collect();
        Self { predictions, truths, likeliest_losses }
    }

    /// The losses of the likeliest answers, from the least uncertain example to the most.
    pub fn losses_by_uncertainty(&self) -> Vec<f64> {
        let mut pairs: Vec<_> = self.predictions.iter().zip(&self.likeliest_losses).collect();
        pairs.sort_by(|(a, _), (b, _)| a.uncertainty.total_cmp(&b.uncertainty));
        pairs.into_iter().map(|(_, &loss)| loss).collect()
    }

    /// Each prediction with its truth.
    pub fn pairs(&self) -> impl Iterator<Item = (&Prediction, Truth)> {
        self.predictions.iter().zip(self.truths.iter().copied())
    }
}
