use burn::tensor::{Device, Tensor};
use fseb_kernel::{Factor, Precision};

use crate::input::upload_f64;

/// The function-space penalty on one set of points, with `K⁻¹` as a constant on the device.
#[derive(Debug, Clone)]
pub(crate) struct FunctionPenalty {
    /// `K⁻¹`; or, if `low_rank`, the `U` of `K⁻¹ = I − U Uᵀ`.
    matrix: Tensor<2>,
    low_rank: bool,
    weight: f64,
}

impl FunctionPenalty {
    /// For `weight/2 · Σ_k f_kᵀ K⁻¹ f_k`.
    pub(crate) fn new(factor: &Factor, weight: f64, device: &Device) -> Self {
        let (matrix, low_rank) = match factor.precision() {
            Precision::Dense(inverse) => (inverse, false),
            Precision::IdentityMinusGram(u) => (u, true),
        };
        Self { matrix: upload_f64(&matrix, device), low_rank, weight }
    }

    /// The penalty on the last rows of `outputs`, as many as it has points.
    pub(crate) fn of(&self, outputs: Tensor<2>) -> Tensor<1> {
        let (rows, points) = (outputs.dims()[0], self.matrix.dims()[0]);
        let outputs = outputs.narrow(0, rows - points, points);
        let (matrix, constant) = (self.matrix.clone(), outputs.clone().without_autodiff());
        let solved = match self.low_rank {
            false => matrix.matmul(constant),
            true => constant.clone() - matrix.clone().matmul(matrix.transpose().matmul(constant)),
        };
        // The gradient is `weight·K⁻¹f`, which is known, so autodiff need not go through the products. This has that
        // gradient, and half of it times `f` as its value.
        let term = (outputs * (solved * self.weight)).sum();
        term.clone() - term.without_autodiff() / 2.0
    }
}
