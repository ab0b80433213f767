use faer::{Mat, Side};
use ndarray::{Array1, Array2};

use crate::Error;

/// A positive semidefinite matrix, as `vectors · diag(values) · vectorsᵀ`.
#[derive(Debug, Clone)]
pub(crate) struct Eigen {
    pub values: Array1<f64>,
    pub vectors: Array2<f64>,
}

impl Eigen {
    pub(crate) fn of(matrix: &Array2<f64>) -> Result<Self, Error> {
        let size = matrix.nrows();
        let found = Mat::from_fn(size, size, |i, j| matrix[[i, j]]).self_adjoint_eigen(Side::Lower);
        let found =
            found.map_err(|_| fseb_objectives::Error::Other("an eigendecomposition did not converge".into()))?;
        Ok(Self {
            // Rounding can take an eigenvalue of zero below it.
            values: Array1::from_shape_fn(size, |index| found.S()[index].max(0.0)),
            vectors: Array2::from_shape_fn((size, size), |index| found.U()[index]),
        })
    }
}
