use serde::{Deserialize, Serialize};

use crate::calibration::{bins, calibration_error};
use crate::{Bin, Binning, Error, Predictions, Selective};

/// The number of bins in a [`Summary`].
const BINS: usize = 10;

/// Predictions beside their labels, from [`Predictions::against`].
#[derive(Debug, Clone)]
pub struct Evaluation<'a> {
    pub(crate) predictions: &'a Predictions,
    pub(crate) labels: &'a [usize],
    correct: Vec<bool>,
}

/// The usual scores of a classifier. All are finite.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of examples.
    pub n: usize,
    /// See [`Evaluation::accuracy`].
    pub accuracy: f64,
    /// See [`Evaluation::nll`].
    pub nll: f64,
    /// See [`Evaluation::brier`].
    pub brier: f64,
    /// The calibration error over 10 bins of equal width.
    pub ece: f64,
    /// The calibration error over 10 bins of equal mass.
    pub adaptive_ece: f64,
    /// See [`Selective::auc`]; ranked by entropy.
    pub selective_auc: f64,
    /// See [`Selective::auc_paper`]; ranked by entropy.
    pub selective_auc_paper: f64,
}

impl<'a> Evaluation<'a> {
    pub(crate) fn new(predictions: &'a Predictions, labels: &'a [usize]) -> Result<Self, Error> {
        let (rows, classes) = predictions.probabilities().dim();
        if rows != labels.len() {
            return Err(Error::Lengths { predictions: rows, labels: labels.len() });
        }
        if let Some(row) = labels.iter().position(|&label| label >= classes) {
            return Err(Error::Label { row, label: labels[row], classes });
        }
        let correct = predictions.classes().iter().zip(labels).map(|(class, label)| class == label).collect();
        Ok(Self { predictions, labels, correct })
    }

    /// Whether each prediction is right.
    pub fn correct(&self) -> &[bool] {
        &self.correct
    }

    /// The share of right predictions.
    pub fn accuracy(&self) -> f64 {
        self.mean(|row, _| f64::from(self.correct[row]))
    }

    /// The mean negative log-probability of the true class, in nats.
    pub fn nll(&self) -> f64 {
        let ln_probabilities = self.predictions.ln_probabilities();
        self.mean(|row, label| -ln_probabilities[[row, label]]).min(f64::MAX)
    }

    /// The mean squared distance from the one-hot label, summed over classes: from 0 to 2.
    pub fn brier(&self) -> f64 {
        let probabilities = self.predictions.probabilities();
        self.mean(|row, label| {
            probabilities.row(row).indexed_iter().map(|(class, p)| (p - f64::from(class == label)).powi(2)).sum()
        })
    }

    /// The occupied bins of a reliability diagram, by rising confidence.
    pub fn reliability(&self, binning: Binning, count: usize) -> Result<Vec<Bin>, Error> {
        if count == 0 {
            return Err(Error::NoBins);
        }
        Ok(bins(&self.predictions.confidence(), &self.correct, binning, count))
    }

    /// The expected calibration error: the gap between confidence and accuracy, averaged over `count` bins.
    pub fn ece(&self, binning: Binning, count: usize) -> Result<f64, Error> {
        Ok(calibration_error(&self.reliability(binning, count)?))
    }

    /// Selective prediction, ranked by entropy. [`Selective::new`] ranks by any score.
    pub fn selective(&self) -> Selective {
        Selective::ranked(&self.predictions.entropy(), &self.correct)
    }

    /// All the usual scores.
    pub fn summary(&self) -> Summary {
        let (confidence, selective) = (self.predictions.confidence(), self.selective());
        let ece = |binning| calibration_error(&bins(&confidence, &self.correct, binning, BINS));
        Summary {
            n: self.labels.len(),
            accuracy: self.accuracy(),
            nll: self.nll(),
            brier: self.brier(),
            ece: ece(Binning::EqualWidth),
            adaptive_ece: ece(Binning::EqualMass),
            selective_auc: selective.auc(),
            selective_auc_paper: selective.auc_paper(),
        }
    }

    fn mean(&self, score: impl Fn(usize, usize) -> f64) -> f64 {
        let sum = self.labels.iter().enumerate().fold(0.0, |sum, (row, &label)| sum + score(row, label));
        sum / self.labels.len() as f64
    }
}

impl Predictions {
    /// Sets the predictions against the true classes.
    pub fn against<'a>(&'a self, labels: &'a [usize]) -> Result<Evaluation<'a>, Error> {
        Evaluation::new(self, labels)
    }
}
