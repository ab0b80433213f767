use ndarray::{Array2, ArrayView2, s};

use crate::error::{check_finite, check_setting};
use crate::{Error, Factor, Solver};

/// Which matrix is factorised. Both forms describe the same kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Form {
    /// [`Features`](Self::Features) with more than twice as many points as features, else [`Points`](Self::Points).
    #[default]
    Auto,
    /// The `M×M` kernel itself, in `O(M³ + M²D)`.
    Points,
    /// The `D×D` matrix of Woodbury's identity, in `O(D³ + MD²)`.
    Features,
}

/// The kernel `K = s·(H Hᵀ + b·11ᵀ) + I`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Kernel {
    feature_scale: f64,
    bias: f64,
    form: Form,
    solver: Solver,
}

impl Kernel {
    /// The kernel with `s = feature_scale` and `b = bias`. The paper prints `s = 1`, `b = 0`.
    pub fn new(feature_scale: f64, bias: f64) -> Result<Self, Error> {
        Ok(Self {
            feature_scale: check_setting("feature_scale", feature_scale)?,
            bias: check_setting("bias", bias)?,
            form: Form::default(),
            solver: Solver::default(),
        })
    }

    /// The kernel with `s = 0.2 / mean‖h‖²` over the rows of `features`, or `s = 1` if they vanish.
    ///
    /// This makes the prior independent of the size of the features, so that one strength suits many networks.
    pub fn scaled_to(features: ArrayView2<f64>, bias: f64) -> Result<Self, Error> {
        check_features(features)?;
        let mean_square = features.iter().map(|h| h * h).sum::<f64>() / features.nrows() as f64;
        Self::new(if mean_square > 1e-24 { 0.2 / mean_square } else { 1.0 }, bias)
    }

    /// Overrules the choice of form.
    #[must_use]
    pub fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    /// Overrules the choice of solver.
    #[must_use]
    pub fn with_solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// `s`.
    pub fn feature_scale(&self) -> f64 {
        self.feature_scale
    }

    /// `b`.
    pub fn bias(&self) -> f64 {
        self.bias
    }

    /// `K`, for `M×D` features.
    pub fn matrix(&self, features: ArrayView2<f64>) -> Result<Array2<f64>, Error> {
        Ok(gram_plus_identity(self.basis(features)?.view()))
    }

    /// Factorises `K`, for `M×D` features.
    pub fn factor(&self, features: ArrayView2<f64>) -> Result<Factor, Error> {
        let basis = self.basis(features)?;
        let by_features = match self.form {
            Form::Auto => basis.nrows() > 2 * basis.ncols(),
            form => form == Form::Features,
        };
        if by_features {
            let whitener = self.solver.inverse_cholesky(&gram_plus_identity(basis.t()))?;
            Ok(Factor::by_features(&whitener, &basis, self.solver))
        } else {
            Ok(Factor::by_points(self.solver.inverse_cholesky(&gram_plus_identity(basis.view()))?, self.solver))
        }
    }

    /// `Φ = √s·[H, √b·1]`, so that `K = Φ Φᵀ + I`.
    fn basis(&self, features: ArrayView2<f64>) -> Result<Array2<f64>, Error> {
        check_features(features)?;
        let (points, width) = features.dim();
        let mut basis = Array2::from_elem((points, width + 1), self.bias.sqrt());
        basis.slice_mut(s![.., ..width]).assign(&features);
        Ok(basis * self.feature_scale.sqrt())
    }
}

fn check_features(features: ArrayView2<f64>) -> Result<(), Error> {
    if features.nrows() == 0 {
        return Err(Error::NoPoints);
    }
    check_finite("features", features)
}

fn gram_plus_identity(rows: ArrayView2<f64>) -> Array2<f64> {
    let mut gram = rows.dot(&rows.t());
    gram.diag_mut().mapv_inplace(|value| value + 1.0);
    gram
}
