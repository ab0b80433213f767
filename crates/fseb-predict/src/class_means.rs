//! The Mahalanobis distance of an example from the nearest mean of a class.
//!
//! An example of an unseen class may be near one odd training example, and yet far from what is typical of any class.

use fseb_error::{Error, Result};
use fseb_models::Weights;
use ndarray::{Array2, ArrayView1, Ix2};

const WHITENER: &str = "neighbours.whitener";
const MEANS: &str = "neighbours.class_means";

/// The means of the classes, and the covariance that they share.
#[derive(Debug, Clone)]
pub struct ClassMeans {
    /// Features times this square matrix have a multiple of the identity as their covariance within a class.
    pub whitener: Array2<f32>,
    /// The mean of each class, times the whitener.
    pub means: Array2<f32>,
}

impl ClassMeans {
    pub(crate) fn are_among(weights: &Weights) -> bool {
        weights.get(MEANS).is_some()
    }

    /// Finds them among a model's weights, if it has any. They must have `width` features.
    pub(crate) fn load(weights: &Weights, width: usize) -> Result<Option<Self>> {
        let matrix = |name| weights.get(name).map(|values| values.into_dimensionality::<Ix2>().ok());
        match (matrix(WHITENER), matrix(MEANS)) {
            (None, None) => Ok(None),
            (Some(Some(whitener)), Some(Some(means)))
                if whitener.dim() == (width, width) && means.ncols() == width && means.nrows() > 0 =>
            {
                Ok(Some(Self { whitener: whitener.to_owned(), means: means.to_owned() }))
            }
            _ => Err(Error::Unfit("the model's class means do not have the features of its encoder".into())),
        }
    }

    pub(crate) fn add_weights_to(&self, weights: &mut Weights) {
        weights.insert(WHITENER, self.whitener.clone().into_dyn());
        weights.insert(MEANS, self.means.clone().into_dyn());
    }

    /// The distance of one example from the nearest mean.
    pub fn distance(&self, features: ArrayView1<f32>) -> f64 {
        let mut whitened = ndarray::Array1::zeros(features.len());
        for (&feature, row) in features.iter().zip(self.whitener.outer_iter()) {
            whitened.scaled_add(feature, &row);
        }
        let squares = self.means.outer_iter().map(|mean| (&mean - &whitened).pow2().sum());
        f64::from(squares.fold(f32::INFINITY, f32::min).sqrt())
    }
}
