use ndarray::{Array2, ArrayView2};

use crate::error::{check_finite, check_setting};
use crate::{Error, Solver};

/// A factorised kernel, from [`Kernel::factor`](crate::Kernel::factor).
#[derive(Debug, Clone)]
pub struct Factor {
    root: Root,
    ln_det: f64,
    solver: Solver,
}

#[derive(Debug, Clone)]
enum Root {
    /// `W`, with `K⁻¹ = Wᵀ W`.
    Points(Array2<f64>),
    /// `U`, with `K⁻¹ = I − U Uᵀ`.
    Features(Array2<f64>),
}

/// `K⁻¹` as a constant that a device can multiply by.
#[derive(Debug, Clone, PartialEq)]
pub enum Precision {
    /// The `M×M` matrix itself.
    Dense(Array2<f64>),
    /// A tall matrix `U`, with `K⁻¹ = I − U Uᵀ`.
    IdentityMinusGram(Array2<f64>),
}

/// The function-space penalty and its gradient.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Penalty {
    /// `τ_f/2 · Σ_k f_kᵀ K⁻¹ f_k`.
    pub value: f64,
    /// The gradient in the outputs, `τ_f K⁻¹ f`.
    pub gradient: Array2<f64>,
}

/// `ln det A`, from the inverse of the Cholesky factor of `A`.
fn ln_det(whitener: &Array2<f64>) -> f64 {
    -2.0 * whitener.diag().iter().map(|value| value.ln()).sum::<f64>()
}

impl Factor {
    /// From the inverse Cholesky factor of `Φ Φᵀ + I`.
    pub(crate) fn by_points(whitener: Array2<f64>, solver: Solver) -> Self {
        Self { ln_det: ln_det(&whitener), root: Root::Points(whitener), solver }
    }

    /// From `Φ` and the inverse Cholesky factor of `Φᵀ Φ + I`, which has the same determinant as `K`.
    pub(crate) fn by_features(whitener: &Array2<f64>, basis: &Array2<f64>, solver: Solver) -> Self {
        Self { ln_det: ln_det(whitener), root: Root::Features(basis.dot(&whitener.t())), solver }
    }

    pub(crate) fn solver(&self) -> Solver {
        self.solver
    }

    /// `tr K⁻¹`.
    pub(crate) fn inverse_trace(&self) -> f64 {
        match &self.root {
            Root::Points(w) => w.pow2().sum(),
            Root::Features(u) => u.nrows() as f64 - u.pow2().sum(),
        }
    }

    /// `M`.
    pub fn points(&self) -> usize {
        let (Root::Points(root) | Root::Features(root)) = &self.root;
        root.nrows()
    }

    /// `ln det K`.
    pub fn ln_det(&self) -> f64 {
        self.ln_det
    }

    /// `K⁻¹`, in the form that was factorised.
    pub fn precision(&self) -> Precision {
        match &self.root {
            Root::Points(w) => Precision::Dense(w.t().dot(w)),
            Root::Features(u) => Precision::IdentityMinusGram(u.clone()),
        }
    }

    /// `K⁻¹ f`, for `M×Q` outputs.
    pub fn solve(&self, outputs: ArrayView2<f64>) -> Result<Array2<f64>, Error> {
        if outputs.nrows() != self.points() {
            return Err(Error::Rows { points: self.points(), rows: outputs.nrows() });
        }
        check_finite("outputs", outputs)?;
        Ok(match &self.root {
            Root::Points(w) => w.t().dot(&w.dot(&outputs)),
            Root::Features(u) => &outputs - &u.dot(&u.t().dot(&outputs)),
        })
    }

    /// Half the squared Mahalanobis distance of `M×Q` outputs from zero, summed over outputs, times `tau_f`.
    pub fn penalty(&self, outputs: ArrayView2<f64>, tau_f: f64) -> Result<Penalty, Error> {
        let gradient = self.solve(outputs)? * check_setting("tau_f", tau_f)?;
        // Rounding can take a distance of nearly zero below it.
        let value = ((&outputs * &gradient).sum() / 2.0).max(0.0);
        Ok(Penalty { value, gradient })
    }
}
