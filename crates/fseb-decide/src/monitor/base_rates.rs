//! Estimating how common each class is among inputs that have no labels.
//!
//! The mean probability of a class is a mix of its mean among that class's examples and its mean among the others. The held-out
//! examples give both, so the mix can be solved for, even if the probabilities are not calibrated (Lipton et al., 2018).

use fseb_metrics::normal_level;

use super::findings::BaseRate;
use crate::mean::Mean;
use crate::record::HeldOutAnswer;

/// A class needs this many held-out examples for an estimate.
const FEWEST_EXAMPLES: usize = 10;
/// The two means must be at least this far apart, or the inputs say too little of the class.
const LEAST_SEPARATION: f64 = 0.05;
/// A doubling is seen with noise, so a rise counts from this factor on.
pub(super) const LEAST_FACTOR: f64 = 1.6;

/// The mean and the variance of some probabilities.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Moments {
    values: Mean,
    squares: Mean,
}

impl Moments {
    pub(super) fn add(&mut self, value: f64) {
        self.values.add(value);
        self.squares.add(value * value);
    }

    fn mean(&self) -> f64 {
        self.values.get().unwrap_or_default()
    }

    fn mean_square(&self) -> f64 {
        self.squares.get().unwrap_or_default()
    }

    fn variance_of_mean(&self) -> f64 {
        (self.mean_square() - self.mean().powi(2)) / self.values.count() as f64
    }
}

/// The probability of one class among its own held-out examples, and among the others.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Separation {
    members: Moments,
    others: Moments,
    /// The share of the inputs that the model takes the class to have.
    assumed: f64,
}

impl Separation {
    /// Takes each of so many classes. With the base rates of a decision, the `factors` have already changed the probabilities.
    pub(super) fn of_each(held_out: &[HeldOutAnswer], classes: usize, factors: &[f64]) -> Vec<Self> {
        let mut all = vec![Self::default(); classes];
        let weight = |example: &HeldOutAnswer| if factors.is_empty() { 1.0 } else { example.sampled.weight };
        let total: f64 = held_out.iter().map(weight).sum();
        for example in held_out {
            for (class, (of_class, &probability)) in all.iter_mut().zip(example.answer.probabilities()).enumerate() {
                if class == example.truth.class() {
                    of_class.members.add(probability);
                    of_class.assumed += weight(example) / total;
                } else {
                    of_class.others.add(probability);
                }
            }
        }
        all
    }

    /// Estimates the class's share among inputs that gave it these probabilities. It also returns the chance of so high an
    /// estimate if the share had not changed.
    pub(super) fn estimate(&self, class: &str, new: &Moments) -> Option<(BaseRate, f64)> {
        let Self { members, others, assumed } = *self;
        let gap = members.mean() - others.mean();
        if members.values.count() < FEWEST_EXAMPLES || gap < LEAST_SEPARATION {
            return None;
        }
        let estimate = ((new.mean() - others.mean()) / gap).clamp(0.0, 1.0);
        let expected = others.mean() + assumed * gap;
        let expected_square = assumed * members.mean_square() + (1.0 - assumed) * others.mean_square();
        let of_new = (expected_square - expected * expected) / new.values.count() as f64;
        let of_held_out =
            assumed.powi(2) * members.variance_of_mean() + (1.0 - assumed).powi(2) * others.variance_of_mean();
        // The mean is mostly a count of rare events, whose root is nearer to a Gaussian than it is itself.
        let score = 2.0 * (new.mean().sqrt() - expected.sqrt()) * (expected / (of_new + of_held_out)).sqrt();
        Some((BaseRate { class: class.into(), estimate, assumed }, normal_level(-score)))
    }
}
