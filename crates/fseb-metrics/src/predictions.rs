use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::{Error, Evaluation};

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
    /// `−ln Σ exp(logit)`. It needs logits.
    Energy,
}

/// Checked class probabilities, one row for each example.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    probabilities: Array2<f64>,
    /// Kept apart, because logits give them where the probabilities have rounded to 0 or 1.
    ln_probabilities: Array2<f64>,
    energy: Option<Vec<f64>>,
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
        Ok(Self { probabilities, ln_probabilities, energy: None })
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
        Ok(Self { probabilities: ln_probabilities.exp(), ln_probabilities, energy: Some(energy) })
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
        }
    }

    /// Sets the predictions against the true classes.
    pub fn against<'a>(&'a self, labels: &'a [usize]) -> Result<Evaluation<'a>, Error> {
        Evaluation::new(self, labels)
    }

    pub(crate) fn ln_probabilities(&self) -> ArrayView2<'_, f64> {
        self.ln_probabilities.view()
    }
}

fn argmax(row: ArrayView1<f64>) -> usize {
    (1..row.len()).fold(0, |best, class| if row[class] > row[best] { class } else { best })
}

fn checked<T: Copy + Into<f64>>(
    values: ArrayView2<T>,
    kind: &'static str,
    valid: impl Fn(f64) -> bool,
) -> Result<Array2<f64>, Error> {
    match values.dim() {
        (0, _) => return Err(Error::Empty("rows")),
        (_, 0) => return Err(Error::Empty("classes")),
        _ => {}
    }
    let values = values.mapv(Into::into);
    match values.indexed_iter().find(|&(_, &value)| !valid(value)) {
        Some(((row, _), &value)) => Err(Error::Value { row, value, kind }),
        None => Ok(values),
    }
}
