use fseb_data::{check_finite, unit_rows};
use ndarray::{Array2, ArrayView2, Axis};

use crate::Error;
use crate::checks::check_rows;

/// This many rows are compared with all the training examples at once.
const BATCH: usize = 256;

/// The distance of some features from those of the k-th nearest training example, when all are scaled to length 1.
#[derive(Debug, Clone)]
pub struct NearestNeighbour {
    known: Array2<f32>,
    k: usize,
}

impl NearestNeighbour {
    /// From the features of the training examples. Its authors take a `k` of a thousandth of their number.
    pub fn fit(features: ArrayView2<f32>, k: usize) -> Result<Self, Error> {
        check_finite(features)?;
        if !(1..=features.nrows()).contains(&k) {
            let expected = "from 1 to the number of training examples";
            return Err(Error::Setting { name: "the number of neighbours", value: k as f64, expected });
        }
        Ok(Self { known: unit_rows(features.to_owned()), k })
    }

    /// The distance of each row of features, from 0 to 2.
    pub fn distances(&self, features: ArrayView2<f32>) -> Result<Vec<f64>, Error> {
        check_rows(features, self.known.ncols())?;
        let mut distances = Vec::with_capacity(features.nrows());
        for batch in features.axis_chunks_iter(Axis(0), BATCH) {
            for cosines in unit_rows(batch.to_owned()).dot(&self.known.t()).outer_iter() {
                let cosine = *cosines.to_vec().select_nth_unstable_by(self.k - 1, |a, b| b.total_cmp(a)).1;
                distances.push((2.0 - 2.0 * f64::from(cosine)).max(0.0).sqrt());
            }
        }
        Ok(distances)
    }
}
