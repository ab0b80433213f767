use ndarray::{Array2, ArrayView1, ArrayView2, Axis, CowArray, Ix2};

use crate::error::{check_finite, check_setting};
use crate::{Error, Solver};

/// A factorised kernel, from [`Kernel::factor`](crate::Kernel::factor).
#[derive(Debug, Clone)]
pub struct Factor {
    root: Root,
    /// That of the kernel without weights.
    ln_det: f64,
    /// The square root of each point's weight, as a column, if the points have weights.
    scales: Option<Array2<f64>>,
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
        Self { ln_det: ln_det(&whitener), root: Root::Points(whitener), scales: None, solver }
    }

    /// From `Φ` and the inverse Cholesky factor of `Φᵀ Φ + I`, which has the same determinant as `K`.
    pub(crate) fn by_features(whitener: &Array2<f64>, basis: &Array2<f64>, solver: Solver) -> Self {
        Self { ln_det: ln_det(whitener), root: Root::Features(basis.dot(&whitener.t())), scales: None, solver }
    }

    /// Gives each point a weight `w` in the penalty, in place of any that it had.
    ///
    /// The kernel becomes `D⁻¹ K D⁻¹`, with `D = diag(√w)`. The correlations between points stay as they are, and the
    /// prior variance of each is divided by its weight. Weights of 1 change nothing.
    pub fn with_weights(self, weights: ArrayView1<f64>) -> Result<Self, Error> {
        if weights.len() != self.points() {
            return Err(Error::Rows { points: self.points(), rows: weights.len() });
        }
        if let Some(row) = weights.iter().position(|&weight| !(weight.is_finite() && weight > 0.0)) {
            return Err(Error::Weight { row, value: weights[row] });
        }
        let all_one = weights.iter().all(|&weight| weight == 1.0);
        Ok(Self { scales: (!all_one).then(|| weights.sqrt().insert_axis(Axis(1))), ..self })
    }

    /// This factor, with the weights of another one over the same points.
    pub(crate) fn weighted_like(self, other: &Self) -> Self {
        Self { scales: other.scales.clone(), ..self }
    }

    /// `D·rows`: each point's row times the square root of its weight.
    pub(crate) fn scaled<'a>(&self, rows: impl Into<CowArray<'a, f64, Ix2>>) -> CowArray<'a, f64, Ix2> {
        let mut rows = rows.into();
        if let Some(scales) = &self.scales {
            rows *= scales;
        }
        rows
    }

    pub(crate) fn solver(&self) -> Solver {
        self.solver
    }

    /// `tr K⁻¹`, of the kernel without weights.
    pub fn inverse_trace(&self) -> f64 {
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
        self.ln_det - self.scales.as_ref().map_or(0.0, |scales| 2.0 * scales.ln().sum())
    }

    /// `K⁻¹`, in the form that was factorised. It is always dense if the points have weights.
    pub fn precision(&self) -> Precision {
        let inverse = match &self.root {
            Root::Points(w) => w.t().dot(w),
            Root::Features(u) if self.scales.is_none() => return Precision::IdentityMinusGram(u.clone()),
            Root::Features(u) => Array2::eye(u.nrows()) - u.dot(&u.t()),
        };
        Precision::Dense(match &self.scales {
            Some(scales) => inverse * scales * scales.t(),
            None => inverse,
        })
    }

    /// `K⁻¹ f`, for `M×Q` outputs.
    pub fn solve(&self, outputs: ArrayView2<f64>) -> Result<Array2<f64>, Error> {
        if outputs.nrows() != self.points() {
            return Err(Error::Rows { points: self.points(), rows: outputs.nrows() });
        }
        check_finite("outputs", outputs)?;
        let outputs = self.scaled(outputs);
        let solved = match &self.root {
            Root::Points(w) => w.t().dot(&w.dot(&outputs)),
            Root::Features(u) => &outputs - &u.dot(&u.t().dot(&outputs)),
        };
        Ok(self.scaled(solved).into_owned())
    }

    /// Half the squared Mahalanobis distance of `M×Q` outputs from zero, summed over outputs, times `tau_f`.
    pub fn penalty(&self, outputs: ArrayView2<f64>, tau_f: f64) -> Result<Penalty, Error> {
        let gradient = self.solve(outputs)? * check_setting("tau_f", tau_f)?;
        // Rounding can take a distance of nearly zero below it.
        let value = ((&outputs * &gradient).sum() / 2.0).max(0.0);
        Ok(Penalty { value, gradient })
    }
}
