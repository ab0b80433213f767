//! The prior on one batch of context points, and the terms that it adds to a loss.
//!
//! Their gradients are known in closed form, so autodiff never goes through a product with `K⁻¹` or a factorisation.

use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};
use fseb_kernel::{Factor, GaussianHead, Precision};
use ndarray::{Array2, Axis};

use crate::{Error, ReadBack};

/// A training batch and then its context points, as one batch. In two, a batch norm would tell them apart by their
/// statistics, and the effect would be gone at test time.
#[derive(Debug)]
pub(crate) struct Joint<X> {
    pub inputs: X,
    pub draws: Vec<Draw>,
}

#[derive(Debug)]
pub(crate) struct Draw {
    /// The regularised rows of the joint batch.
    rows: Vec<Range<usize>>,
    factor: Factor,
    /// On the device, `K⁻¹`; or, if `low_rank`, the `U` of `K⁻¹ = I − U Uᵀ`.
    precision: Tensor<2>,
    low_rank: bool,
    tau_f: f64,
    examples: f64,
}

fn upload(matrix: &Array2<f64>, device: &Device) -> Tensor<2> {
    let data = TensorData::new(matrix.iter().copied().collect(), matrix.shape().to_vec());
    Tensor::from_data(data, &device.clone().without_autodiff())
}

/// A term with this value whose gradient is that of `slope`.
fn with_gradient(value: Tensor<1>, slope: Tensor<1>) -> Tensor<1> {
    slope.clone() - slope.without_autodiff() + value
}

/// These rows of what was computed from the joint batch.
pub(crate) fn rows_of(rows: &[Range<usize>], joint: &Tensor<2>) -> Tensor<2> {
    let part = |rows: &Range<usize>| joint.clone().narrow(0, rows.start, rows.len());
    match rows {
        [rows] => part(rows),
        parts => Tensor::cat(parts.iter().map(part).collect(), 0),
    }
}

/// A Gaussian head on the regularised rows, on the device and on its way to the host.
pub(crate) struct Head([Tensor<2>; 4], [ReadBack; 4]);

impl Head {
    pub(crate) fn new(mean: Tensor<2>, features: Tensor<2>, [weights, bias]: [Tensor<2>; 2]) -> Self {
        let parts = [mean, features, weights, bias];
        Self(parts.clone(), parts.map(ReadBack::of))
    }
}

impl Draw {
    pub(super) fn new(rows: Vec<Range<usize>>, factor: Factor, tau_f: f64, examples: f64, device: &Device) -> Self {
        let (precision, low_rank) = match factor.precision() {
            Precision::Dense(inverse) => (inverse, false),
            Precision::IdentityMinusGram(u) => (u, true),
        };
        Self { rows, factor, precision: upload(&precision, device), low_rank, tau_f, examples }
    }

    /// `τ_f/2 · Σ_k f_kᵀ K⁻¹ f_k / N`, from the outputs on the joint batch. Nothing is read back from the device.
    pub(crate) fn penalty(&self, outputs: &Tensor<2>) -> Tensor<1> {
        let outputs = rows_of(&self.rows, outputs);
        let (matrix, constant) = (self.precision.clone(), outputs.clone().without_autodiff());
        let solved = match self.low_rank {
            false => matrix.matmul(constant),
            true => constant.clone() - matrix.clone().matmul(matrix.transpose().matmul(constant)),
        };
        let slope = (outputs * (solved * (self.tau_f / self.examples))).sum();
        with_gradient(slope.clone().without_autodiff() / 2.0, slope)
    }

    /// The divergence of a Gaussian head from the prior, over `N`.
    pub(crate) fn divergence(&self, Head(parts, host): Head) -> Result<Tensor<1>, Error> {
        let device = parts[0].device();
        let host = host.into_iter().map(|part| Ok(part.wait()?.mapv(f64::from))).collect::<Result<Vec<_>, Error>>()?;
        if host.iter().flatten().any(|value| !value.is_finite()) {
            // Training has diverged, and should learn of it as with every other objective.
            return Ok(Tensor::full([1], f32::NAN, &device));
        }
        let head = GaussianHead {
            mean: host[0].view(),
            features: host[1].view(),
            weight_variance: host[2].view(),
            bias_variance: host[3].row(0),
        };
        let found = self.factor.divergence(head, self.tau_f)?;
        let gradients = [found.mean, found.features, found.weight_variance, found.bias_variance.insert_axis(Axis(0))];
        let slopes = parts.into_iter().zip(&gradients).map(|(part, gradient)| (part * upload(gradient, &device)).sum());
        let slope = slopes.fold(Tensor::zeros([1], &device), Tensor::add);
        Ok(with_gradient(Tensor::full([1], found.value, &device), slope) / self.examples)
    }
}
