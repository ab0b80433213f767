use ndarray::{Array2, ArrayView1, ArrayView2, ArrayView3, Axis};

use crate::Error;
use crate::error::{checked, each_draw};

/// How far a row of probabilities may sum from 1, which allows for files that were rounded.
const SUM_TOLERANCE: f64 = 1e-3;

/// A score that is higher for a less certain prediction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Uncertainty {
    /// The entropy of the probabilities, in nats.
    #[default]
    Entropy,
    /// One minus the largest probability.
    TopProbability,
    /// `−ln Σ exp(logit)`, averaged over draws. It needs logits.
    Energy,
    /// The mean of the draws' own entropies: the part of the entropy that is noise in the data.
    ExpectedEntropy,
    /// The rest of the entropy, which comes from the draws' disagreement; 0 for a single draw.
    MutualInformation,
}

/// Checked class probabilities, one row for each example.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    probabilities: Array2<f64>,
    /// Kept apart, because logits give them where the probabilities have rounded to 0 or 1.
    ln_probabilities: Array2<f64>,
    energy: Option<Vec<f64>>,
    /// If these are the mean of several draws.
    expected_entropy: Option<Vec<f64>>,
}

impl Predictions {
    /// From rows that sum to 1. In a logarithm, a probability of 0 counts as the smallest positive `f64`, so
    /// that the NLL of a row is at most 708.4.
    pub fn from_probabilities<T: Copy + Into<f64>>(probabilities: ArrayView2<T>) -> Result<Self, Error> {
        let probabilities = checked(probabilities, "probability", |p| (0.0..=1.0 + SUM_TOLERANCE).contains(&p))?;
        for (row, values) in probabilities.outer_iter().enumerate() {
            let sum = values.sum();
            if (sum - 1.0).abs() > SUM_TOLERANCE {
                return Err(Error::Sum { row, sum });
            }
        }
        let probabilities = probabilities.mapv_into(|p| p.min(1.0));
        let ln_probabilities = probabilities.mapv(|p| p.max(f64::MIN_POSITIVE).ln());
        Ok(Self { probabilities, ln_probabilities, energy: None, expected_entropy: None })
    }

    /// From finite logits of any size.
    pub fn from_logits<T: Copy + Into<f64>>(logits: ArrayView2<T>) -> Result<Self, Error> {
        let mut ln_probabilities = checked(logits, "logit", f64::is_finite)?;
        let mut energy = Vec::with_capacity(logits.nrows());
        for mut row in ln_probabilities.outer_iter_mut() {
            let top = argmax(row.view());
            let largest = row[top];
            let others = row.indexed_iter().filter(|&(class, _)| class != top).map(|(_, z)| (z - largest).exp());
            let excess = others.sum::<f64>().ln_1p();
            row.mapv_inplace(|z| (z - largest - excess).max(f64::MIN));
            energy.push(-(largest + excess));
        }
        Ok(Self {
            probabilities: ln_probabilities.exp(),
            ln_probabilities,
            energy: Some(energy),
            expected_entropy: None,
        })
    }

    /// The mean probabilities of logits `[draws, rows, classes]`, from draws of the weights or the members of an
    /// ensemble.
    pub fn from_draws<T: Copy + Into<f64>>(logits: ArrayView3<T>) -> Result<Self, Error> {
        let mut draws = each_draw(logits.len_of(Axis(0)), |draw| Self::from_logits(logits.index_axis(Axis(0), draw)))?;
        if draws.len() == 1 {
            return Ok(draws.remove(0));
        }
        let count = draws.len() as f64;
        let ln_probabilities = Array2::from_shape_fn(draws[0].probabilities.dim(), |index| {
            let values = || draws.iter().map(|draw| draw.ln_probabilities[index]);
            let largest = values().fold(f64::MIN, f64::max);
            largest + (values().map(|value| (value - largest).exp_m1()).sum::<f64>() / count).ln_1p()
        });
        let mean = |scores: Vec<Vec<f64>>| {
            Some((0..ln_probabilities.nrows()).map(|row| scores.iter().map(|draw| draw[row] / count).sum()).collect())
        };
        let expected_entropy = mean(draws.iter().map(Self::entropy).collect());
        let energy = mean(draws.into_iter().filter_map(|draw| draw.energy).collect());
        Ok(Self { probabilities: ln_probabilities.exp(), ln_probabilities, energy, expected_entropy })
    }

    /// The probabilities, one row for each example and one column for each class.
    pub fn probabilities(&self) -> ArrayView2<'_, f64> {
        self.probabilities.view()
    }

    /// The most probable class of each row; the first, if several tie.
    pub fn classes(&self) -> Vec<usize> {
        self.probabilities.outer_iter().map(argmax).collect()
    }

    /// The largest probability of each row.
    pub fn confidence(&self) -> Vec<f64> {
        self.probabilities.outer_iter().map(|row| row[argmax(row)]).collect()
    }

    /// The entropy of each row, in nats.
    pub fn entropy(&self) -> Vec<f64> {
        let rows = self.probabilities.outer_iter().zip(self.ln_probabilities.outer_iter());
        // Summed in order: an unrolled sum would round differently, and so break ties, with the memory layout.
        rows.map(|(p, ln_p)| p.iter().zip(ln_p).fold(0.0, |sum, (p, ln_p)| sum - p * ln_p)).collect()
    }

    /// The chosen score of each row.
    pub fn uncertainty(&self, score: Uncertainty) -> Result<Vec<f64>, Error> {
        match score {
            Uncertainty::Entropy => Ok(self.entropy()),
            Uncertainty::TopProbability => {
                Ok(self.ln_probabilities.outer_iter().map(|row| 0.0 - row[argmax(row)].exp_m1()).collect())
            }
            Uncertainty::Energy => self.energy.clone().ok_or(Error::EnergyNeedsLogits),
            Uncertainty::ExpectedEntropy => Ok(self.expected_entropy.clone().unwrap_or_else(|| self.entropy())),
            Uncertainty::MutualInformation => {
                let expected = self.uncertainty(Uncertainty::ExpectedEntropy)?;
                Ok(self.entropy().iter().zip(expected).map(|(total, expected)| (total - expected).max(0.0)).collect())
            }
        }
    }

    /// Logits that give these probabilities. Where probabilities were given, one of 0 counts as 10⁻¹²: it is more
    /// likely a rounded figure than a certainty.
    pub(crate) fn logits(&self) -> Array2<f64> {
        let floor = if self.energy.is_some() { -1e200 } else { 1e-12_f64.ln() };
        self.ln_probabilities.mapv(|value| value.max(floor))
    }

    pub(crate) fn ln_probabilities(&self) -> ArrayView2<'_, f64> {
        self.ln_probabilities.view()
    }
}

fn argmax(row: ArrayView1<f64>) -> usize {
    (1..row.len()).fold(0, |best, class| if row[class] > row[best] { class } else { best })
}
