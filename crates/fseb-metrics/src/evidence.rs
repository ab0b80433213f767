//! How many independent trials some rows are worth, if they come in groups or have weights.

use std::collections::HashMap;

use crate::Error;
use crate::exact_tests::binomial_at_most;

/// How one held-out row was drawn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sampled {
    /// Rows of one group, such as those of one patient, may all be right or wrong together.
    pub group: usize,
    /// How much the row counts. Only the ratios of weights matter.
    pub weight: f64,
}

impl Sampled {
    /// So many independent rows, which count alike.
    pub fn independent(rows: usize) -> Vec<Self> {
        (0..rows).map(|group| Self { group, weight: 1.0 }).collect()
    }
}

/// Checks that there is a positive weight for each of so many rows, and returns the greatest.
pub(crate) fn heaviest(sampled: &[Sampled], rows: usize) -> Result<f64, Error> {
    if sampled.len() != rows {
        return Err(Error::Lengths { predictions: rows, labels: sampled.len() });
    }
    match sampled.iter().find(|row| !(row.weight > 0.0 && row.weight.is_finite())) {
        Some(row) => Err(Error::Weight(row.weight)),
        None => Ok(sampled.iter().map(|row| row.weight).fold(0.0, f64::max)),
    }
}

/// The weights of some rows, summed by group.
#[derive(Debug, Default)]
pub(crate) struct GroupWeights {
    of_group: HashMap<usize, f64>,
    total: f64,
    sum_of_squares: f64,
}

impl GroupWeights {
    pub(crate) fn add(&mut self, Sampled { group, weight }: Sampled) {
        let of_group = self.of_group.entry(group).or_default();
        self.sum_of_squares += weight * (2.0 * *of_group + weight);
        *of_group += weight;
        self.total += weight;
    }

    /// The weight of the group of a row that is drawn by weight.
    fn typical(&self) -> f64 {
        if self.total > 0.0 { self.sum_of_squares / self.total } else { 0.0 }
    }
}

/// The errors among some rows, as a number of independent trials.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Trials {
    pub count: usize,
    errors: usize,
    /// The weighted share of the rows that are wrong.
    pub error_rate: f64,
    /// The weight of the rows.
    pub weight: f64,
}

impl Trials {
    /// One trial is worth a typical group, a typical group of errors or the `heaviest` row, whichever weighs most. That is
    /// Kish's effective sample size, with the rows of a group taken to be copies.
    pub(crate) fn of(rows: &GroupWeights, errors: &GroupWeights, heaviest: f64) -> Self {
        let of_one_trial = rows.typical().max(errors.typical()).max(heaviest);
        Self {
            count: (rows.total / of_one_trial + 1e-6) as usize,
            errors: (errors.total / of_one_trial - 1e-6).ceil() as usize,
            error_rate: errors.total / rows.total,
            weight: rows.total,
        }
    }

    /// The chance of so few errors, if their true rate were `rate`.
    pub(crate) fn p_value(self, rate: f64) -> f64 {
        binomial_at_most(self.errors, self.count, rate)
    }

    /// The same trials, had none been an error.
    pub(crate) fn without_errors(self) -> Self {
        Self { errors: 0, error_rate: 0.0, ..self }
    }
}
