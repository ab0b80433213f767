//! What a model has found out about some inputs, before calibration.

use ndarray::Axis;

use crate::checks::FailedChecks;
use crate::error::{Error, Result};
use crate::task::Distributions;

/// What a model has found out about some inputs, before calibration. Each field has one entry for each input.
#[derive(Debug, Clone)]
pub struct Uncalibrated {
    /// The predictive distributions.
    pub distributions: Distributions,
    /// The log-odds that each input is out of distribution, if the model has a detector.
    pub novelty: Option<Vec<f64>>,
    /// How far each input is from its nearest training example, if the model keeps their features.
    pub distances: Option<Vec<f64>>,
    /// The values of each input that are unlike any in training.
    pub failed_checks: Vec<FailedChecks>,
    /// How each input stands to those of training.
    pub situations: Vec<Situation>,
}

/// The ways in which an input can be new although each of its values is ordinary. Each has a calibration of its own.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Situation {
    /// Whether it has a key, such as a patient, that training did not have.
    pub has_new_key: bool,
    /// How far it lies past the last date of training. It is 0 for any other input.
    pub horizon: f64,
}

impl Uncalibrated {
    /// The outputs of a model that has no detector, and checks nothing.
    pub fn new(distributions: Distributions) -> Self {
        let failed_checks = vec![FailedChecks::default(); distributions.nrows()];
        let situations = vec![Situation::default(); distributions.nrows()];
        Self { distributions, novelty: None, distances: None, failed_checks, situations }
    }

    /// The number of inputs, if every field agrees on it and the distributions are of this many outputs.
    pub(crate) fn checked_rows(&self, outputs: usize) -> Result<usize> {
        let (examples, columns) = self.distributions.dim();
        if columns != outputs {
            return Err(Error::OtherTask);
        }
        let of_scores = [&self.novelty, &self.distances].into_iter().flatten().map(Vec::len);
        match of_scores.chain([self.failed_checks.len(), self.situations.len()]).find(|&found| found != examples) {
            Some(found) => Err(Error::Lengths { examples, found }),
            None => Ok(examples),
        }
    }

    /// Adds the outputs of the same model for further inputs.
    pub fn append(&mut self, other: Self) -> Result<()> {
        self.distributions.append(Axis(0), other.distributions.view()).map_err(|_| Error::OtherTask)?;
        for (own, more) in [(&mut self.novelty, other.novelty), (&mut self.distances, other.distances)] {
            more.into_iter().for_each(|more| own.get_or_insert_default().extend(more));
        }
        self.failed_checks.extend(other.failed_checks);
        self.situations.extend(other.situations);
        Ok(())
    }

    /// The outputs for the inputs of these indices.
    #[must_use]
    pub fn select(&self, indices: &[usize]) -> Self {
        let select = |scores: &Vec<f64>| indices.iter().map(|&index| scores[index]).collect();
        Self {
            distributions: self.distributions.select(Axis(0), indices),
            novelty: self.novelty.as_ref().map(select),
            distances: self.distances.as_ref().map(select),
            failed_checks: indices.iter().map(|&index| self.failed_checks[index].clone()).collect(),
            situations: indices.iter().map(|&index| self.situations[index]).collect(),
        }
    }
}
