//! The prior on one batch of context points, and the terms that it adds to a loss.
//!
//! Their gradients are known in closed form, so autodiff never goes through a product with `K⁻¹` or a factorisation.

use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{Engine, with_gradient};
use fseb_kernel::{Factor, GaussianHead, Precision};
use ndarray::{Array2, Axis};

use crate::checks::of_kernel;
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
    centring: Centring,
    tau_f: f64,
    examples: f64,
}

fn upload(matrix: &Array2<f64>, device: &Device) -> Tensor<2> {
    let data = TensorData::new(matrix.iter().copied().collect(), matrix.shape().to_vec());
    Tensor::from_data(data, &device.clone().without_autodiff())
}

/// What turns the outputs on some points into the values whose prior is `N(0, K/τ_f)`.
#[derive(Debug)]
pub(crate) struct Centring {
    /// The prior's mean, unless it is 0. It has a row for each point, or one for all.
    pub mean: Option<Tensor<2>>,
    /// One row, with the square root of each output's weight, unless all are 1.
    pub scales: Option<Tensor<2>>,
}

impl Centring {
    pub(crate) fn apply(&self, outputs: Tensor<2>) -> Tensor<2> {
        self.scale(self.mean.clone().into_iter().fold(outputs, Tensor::sub))
    }

    fn scale(&self, values: Tensor<2>) -> Tensor<2> {
        self.scales.clone().into_iter().fold(values, Tensor::mul)
    }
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
    pub(super) fn new(
        rows: Vec<Range<usize>>,
        factor: Factor,
        centring: Centring,
        tau_f: f64,
        examples: f64,
        device: &Device,
    ) -> Self {
        let (precision, low_rank) = match factor.precision() {
            Precision::Dense(inverse) => (inverse, false),
            Precision::IdentityMinusGram(u) => (u, true),
        };
        Self { rows, factor, precision: upload(&precision, device), low_rank, centring, tau_f, examples }
    }

    /// `tr(K⁻¹)/M`.
    pub(super) fn mean_precision(&self) -> f64 {
        self.factor.inverse_trace() / self.factor.points() as f64
    }

    /// `τ_f/2 · Σ_k (f_k − m_k)ᵀ K⁻¹ (f_k − m_k) / N`, from the outputs on the joint batch. Nothing is read back.
    pub(crate) fn penalty(&self, outputs: &Tensor<2>) -> Tensor<1> {
        let outputs = rows_of(&self.rows, outputs);
        let matrix = self.precision.clone();
        let constant = self.centring.apply(outputs.clone().without_autodiff());
        let solved = match self.low_rank {
            false => matrix.matmul(constant.clone()),
            true => constant.clone() - matrix.clone().matmul(matrix.transpose().matmul(constant.clone())),
        };
        let gradient = solved * (self.tau_f / self.examples);
        let value = (constant * gradient.clone()).sum() / 2.0;
        with_gradient(Engine::default(), value, outputs, self.centring.scale(gradient))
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
        let found = self.factor.divergence(head, self.tau_f).map_err(of_kernel)?;
        let gradients = [found.mean, found.features, found.weight_variance, found.bias_variance.insert_axis(Axis(0))];
        let slopes = parts.into_iter().zip(&gradients).map(|(part, gradient)| (part * upload(gradient, &device)).sum());
        let slope = slopes.fold(Tensor::zeros([1], &device), Tensor::add);
        // The term has the value of the divergence, and the gradient of `slope`.
        let value = Tensor::full([1], found.value, &device);
        Ok((slope.clone() - slope.without_autodiff() + value) / self.examples)
    }
}
