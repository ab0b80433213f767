//! The true answer for one example, as a model learns it.

use ndarray::ArrayView1;

use crate::tag_set::TagSet;
use crate::truth::Truth;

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
    /// All the tags that the example has.
    Tags(TagSet),
}

impl Target {
    /// The index of the class, if this is one.
    pub fn class(self) -> Option<usize> {
        match self {
            Self::Class(class) => Some(class),
            Self::Value { .. } | Self::Tags(_) => None,
        }
    }

    /// The standardised value, the index of the class as a number, or a checksum of the tags.
    pub fn number(self) -> f32 {
        match self {
            Self::Class(class) => class as f32,
            Self::Value { standardised, .. } => standardised,
            Self::Tags(tags) => tags.checksum() as f32,
        }
    }

    /// The index of the class, the value in the target's own units, or the tags.
    pub fn truth(self) -> Truth {
        match self {
            Self::Class(class) => Truth::Number(class as f64),
            Self::Value { value, .. } => Truth::Number(value),
            Self::Tags(tags) => Truth::Tags(tags),
        }
    }

    /// The loss by which held-out rows choose weights: the NLL of a class or of tags, or the squared error of a standardised
    /// value. A variance overfits long before the mean does, and calibration mends it later.
    pub fn held_out_loss(self, distribution: ArrayView1<f64>) -> f64 {
        match self {
            Self::Class(_) | Self::Tags(_) => self.nll(distribution),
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
            Self::Tags(tags) => {
                let of_truth = |(tag, &share): (usize, &f64)| if tags.contains(tag) { share } else { 1.0 - share };
                distribution.iter().enumerate().map(of_truth).map(|share| -share.max(f64::EPSILON).ln()).sum()
            }
        }
    }
}
