use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::error::{check_finite, check_setting};
use crate::{Error, Factor, Kernel};

/// The outputs of a linear head with independent Gaussian weights, on `M` points.
///
/// Output `k` is `N(m_k, S_k)`, with `S_k = G diag(σ²_k) Gᵀ + σ²_bk·11ᵀ + I/τ_f`.
#[derive(Debug, Clone, Copy)]
pub struct GaussianHead<'a> {
    /// `m`: `M×Q`.
    pub mean: ArrayView2<'a, f64>,
    /// `G`: `M×D`.
    pub features: ArrayView2<'a, f64>,
    /// `σ²`: `D×Q`.
    pub weight_variance: ArrayView2<'a, f64>,
    /// `σ²_b`: `Q`.
    pub bias_variance: ArrayView1<'a, f64>,
}

/// A KL divergence, and its gradient in each part of a [`GaussianHead`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Divergence {
    /// `Σ_k KL(N(m_k, S_k) ‖ N(0, K/τ_f))`.
    pub value: f64,
    /// The gradient in the mean.
    pub mean: Array2<f64>,
    /// The gradient in the features.
    pub features: Array2<f64>,
    /// The gradient in the weights' variance.
    pub weight_variance: Array2<f64>,
    /// The gradient in the bias's variance.
    pub bias_variance: Array1<f64>,
}

impl Factor {
    /// The divergence of `head` from this prior, as FS-VI (Rudner et al., 2022) uses it.
    ///
    /// If the points have [weights](Self::with_weights), they divide the `I/τ_f` of `S_k` as they do that of the prior.
    pub fn divergence(&self, head: GaussianHead, tau_f: f64) -> Result<Divergence, Error> {
        let ((points, width), outputs) = (head.features.dim(), head.mean.ncols());
        if head.weight_variance.dim() != (width, outputs) || head.bias_variance.len() != outputs {
            return Err(Error::Variances { features: width, outputs });
        }
        check_finite("features", head.features)?;
        // The bias is the weight of one more feature, which is 1.
        let features = ndarray::concatenate![Axis(1), head.features, Array2::ones((points, 1))];
        let variances = ndarray::concatenate![Axis(0), head.weight_variance, head.bias_variance.insert_axis(Axis(0))];
        variances.iter().try_for_each(|&variance| check_setting("a variance", variance).map(drop))?;

        let (penalty, by_prior) = (self.penalty(head.mean, tau_f)?, self.solve(features.view())?);
        let traces = (&features * &by_prior).sum_axis(Axis(0)) * tau_f;
        let mut value = penalty.value + outputs as f64 / 2.0 * (self.inverse_trace() - points as f64 + self.ln_det());
        let (mut in_features, mut in_variances) = (Array2::zeros(features.dim()), Array2::zeros(variances.dim()));
        let unit = Kernel::new(tau_f, 0.0)?.with_solver(self.solver());
        for (variance, mut in_variance) in variances.columns().into_iter().zip(in_variances.columns_mut()) {
            // τ_f·S_k has the form of a kernel. The gradient in S_k is ½(τ_f K⁻¹ − S_k⁻¹); this is twice that times G.
            let posterior = unit.factor(self.scaled(&features * &variance.sqrt()).view())?.weighted_like(self);
            let pull = (&by_prior - posterior.solve(features.view())?) * tau_f;
            value += (traces.dot(&variance) - posterior.ln_det()) / 2.0;
            in_variance.assign(&((&features * &pull).sum_axis(Axis(0)) / 2.0));
            in_features += &(pull * variance);
        }
        Ok(Divergence {
            value,
            mean: penalty.gradient,
            features: in_features.slice(s![.., ..width]).to_owned(),
            weight_variance: in_variances.slice(s![..width, ..]).to_owned(),
            bias_variance: in_variances.row(width).to_owned(),
        })
    }
}
