use ndarray::Array2;

use crate::Error;

/// The library that factorises. The default is LAPACK where it is built in, and faer otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Solver {
    /// faer, in pure Rust.
    #[cfg_attr(not(feature = "lapack"), default)]
    Faer,
    /// The system's OpenBLAS, through ndarray-linalg.
    #[cfg(feature = "lapack")]
    #[default]
    Lapack,
}

impl Solver {
    /// Every solver in this build.
    pub const ALL: &[Self] = &[
        Self::Faer,
        #[cfg(feature = "lapack")]
        Self::Lapack,
    ];

    /// `L⁻¹`, where `matrix = L Lᵀ` and `L` is lower triangular.
    pub(crate) fn inverse_cholesky(self, matrix: &Array2<f64>) -> Result<Array2<f64>, Error> {
        if matrix.iter().any(|value| !value.is_finite()) {
            return Err(Error::IllConditioned);
        }
        match self {
            Self::Faer => with_faer(matrix),
            #[cfg(feature = "lapack")]
            Self::Lapack => with_lapack(matrix),
        }
        .ok_or(Error::IllConditioned)
    }
}

fn with_faer(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    use faer::{Mat, Par, Side, linalg::triangular_inverse::invert_lower_triangular};

    let size = matrix.nrows();
    let factor = Mat::from_fn(size, size, |i, j| matrix[[i, j]]).llt(Side::Lower).ok()?;
    let mut inverse = Mat::zeros(size, size);
    invert_lower_triangular(inverse.as_mut(), factor.L(), Par::Seq);
    Some(Array2::from_shape_fn((size, size), |index| inverse[index]))
}

#[cfg(feature = "lapack")]
fn with_lapack(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    use ndarray_linalg::{Cholesky, Diag, SolveTriangular, UPLO};

    let lower = matrix.cholesky(UPLO::Lower).ok()?;
    lower.solve_triangular(UPLO::Lower, Diag::NonUnit, &Array2::eye(matrix.nrows())).ok()
}
