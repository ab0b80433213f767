//! The true answer for one example, as a model learns it.

use ndarray::ArrayView1;

/// The true answer for one example. [`Task::target`](crate::Task::target) makes one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    /// The index of a class.
    Class(usize),
    /// A number.
    Value {
        /// This is in the target's own units.
        value: f64,
        /// The same number, less the mean and divided by the standard deviation of training.
        standardised: f32,
        /// The index of its bin.
        bin: u16,
    },
}

impl Target {
    /// The index of the class, if this is one.
    pub fn class(self) -> Option<usize> {
        match self {
            Self::Class(class) => Some(class),
            Self::Value { .. } => None,
        }
    }

    /// The standardised value, or the index of the class as a number.
    pub fn number(self) -> f32 {
        match self {
            Self::Class(class) => class as f32,
            Self::Value { standardised, .. } => standardised,
        }
    }

    /// The index of the class, or the value in the target's own units.
    pub fn truth(self) -> f64 {
        match self {
            Self::Class(class) => class as f64,
            Self::Value { value, .. } => value,
        }
    }

    /// The loss by which held-out rows choose weights: the NLL of a class, or the squared error of a standardised value.
    /// A variance overfits long before the mean does, and calibration mends it later.
    pub fn held_out_loss(self, distribution: ArrayView1<f64>) -> f64 {
        match self {
            Self::Class(_) => self.nll(distribution),
            Self::Value { standardised, .. } => (distribution[0] - f64::from(standardised)).powi(2),
        }
    }

    /// The negative log-likelihood of this target under one row of [`Distributions`](crate::Distributions).
    pub fn nll(self, distribution: ArrayView1<f64>) -> f64 {
        match self {
            Self::Class(class) => -distribution[class].ln(),
            Self::Value { standardised, .. } => {
                let error = distribution[0] - f64::from(standardised);
                let variance = distribution[1];
                (error.powi(2) / variance + (std::f64::consts::TAU * variance).ln()) / 2.0
            }
        }
    }
}
