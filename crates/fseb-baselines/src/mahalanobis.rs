use std::collections::BTreeMap;

use fseb_data::check_finite;
use ndarray::{Array2, ArrayView2, Axis};

use crate::Error;
use crate::checks::{check_positive, check_rows};
use crate::eigen::Eigen;

/// The least distance of some features from the mean of a class, under the covariance that the classes share.
#[derive(Debug, Clone)]
pub struct Mahalanobis {
    /// Features times this have the identity as their covariance.
    whitener: Array2<f64>,
    /// The whitened mean of each class.
    means: Array2<f64>,
}

impl Mahalanobis {
    /// From the features and labels of the training examples. The covariance gains `ridge` times its mean eigenvalue on its
    /// diagonal, so that it has an inverse even where a feature is constant.
    pub fn fit(features: ArrayView2<f32>, labels: &[usize], ridge: f64) -> Result<Self, Error> {
        check_finite(features)?;
        check_positive("the ridge", ridge)?;
        if features.nrows() != labels.len() {
            return Err(fseb_data::Error::Lengths { inputs: features.nrows(), targets: labels.len() }.into());
        }
        let mut classes = BTreeMap::<usize, Vec<usize>>::new();
        for (row, &label) in labels.iter().enumerate() {
            classes.entry(label).or_default().push(row);
        }

        let mut means = Array2::zeros((classes.len(), features.ncols()));
        let mut scatter = Array2::zeros((features.ncols(), features.ncols()));
        for (rows, mut mean) in classes.values().zip(means.outer_iter_mut()) {
            let members = features.select(Axis(0), rows).mapv(f64::from);
            mean.assign(&(members.sum_axis(Axis(0)) / rows.len() as f64));
            let centred = members - &mean;
            scatter += &centred.t().dot(&centred);
        }
        let Eigen { values, vectors } = Eigen::of(&(scatter / labels.len() as f64))?;
        // If no feature varies within a class, the distance is the Euclidean one.
        let added = values.mean().filter(|&mean| mean > 0.0).map_or(1.0, |mean| ridge * mean);
        let whitener = vectors / (values + added).sqrt();
        Ok(Self { means: means.dot(&whitener), whitener })
    }

    /// The matrix that gives features the identity as their covariance, and the mean of each class times that matrix.
    pub fn whitener_and_means(&self) -> (ArrayView2<'_, f64>, ArrayView2<'_, f64>) {
        (self.whitener.view(), self.means.view())
    }

    /// The distance of each row of features.
    pub fn distances(&self, features: ArrayView2<f32>) -> Result<Vec<f64>, Error> {
        check_rows(features, self.whitener.nrows())?;
        let whitened = features.mapv(f64::from).dot(&self.whitener);
        let least = whitened.outer_iter().map(|row| {
            let squares = self.means.outer_iter().map(|mean| (&mean - &row).pow2().sum());
            squares.fold(f64::INFINITY, f64::min).sqrt()
        });
        Ok(least.collect())
    }
}
