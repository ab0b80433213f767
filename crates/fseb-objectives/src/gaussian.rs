use burn::tensor::Tensor;
use ndarray::{Array, Array2, ArrayView, Axis, RemoveAxis};

use crate::{Error, Input, Likelihood};

/// A Gaussian likelihood for regression, on `[rows, targets]`. A row's NLL is the sum over its targets.
///
/// Standardise the targets. With a learned variance, outputs of zero then mean "as uncertain as the targets' own
/// spread", which is what the function-space prior pulls toward.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gaussian(Variance);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Variance {
    Fixed(f64),
    Learned { beta: f64 },
}

impl Gaussian {
    /// The outputs are the means, and the noise has the standard deviation `std`.
    pub fn fixed(std: f64) -> Result<Self, Error> {
        match (std * std).is_normal() && std > 0.0 {
            true => Ok(Self(Variance::Fixed(std * std))),
            false => Err(Error::Setting { name: "the noise's std", value: std, expected: "finite and positive" }),
        }
    }

    /// The outputs are the mean of each target, and then the log-variance of each.
    pub fn learned() -> Self {
        Self(Variance::Learned { beta: 0.0 })
    }

    /// As [`learned`](Self::learned), with β-NLL (Seitzer et al., 2022): each value is weighted by its variance to
    /// the power `beta`, held constant, so that rows which fit badly early on are not given up. 0.5 is usual.
    pub fn learned_with_beta(beta: f64) -> Result<Self, Error> {
        match (0.0..=1.0).contains(&beta) {
            true => Ok(Self(Variance::Learned { beta })),
            false => Err(Error::Setting { name: "beta", value: beta, expected: "between 0 and 1" }),
        }
    }

    /// The outputs that a network needs for so many targets.
    pub fn outputs(&self, targets: usize) -> usize {
        targets * if matches!(self.0, Variance::Fixed(_)) { 1 } else { 2 }
    }

    /// The means and the variances that these outputs stand for, along their last axis.
    pub fn moments<D: RemoveAxis>(&self, outputs: ArrayView<f32, D>) -> Result<[Array<f64, D>; 2], Error> {
        let (outputs, last) = (outputs.mapv(f64::from), Axis(outputs.ndim() - 1));
        match self.0 {
            Variance::Fixed(variance) => Ok([outputs.clone(), outputs.mapv_into(|_| variance)]),
            Variance::Learned { .. } if outputs.len_of(last) % 2 == 1 => {
                let expected = "a mean and a log-variance for each target".into();
                Err(Error::Shape { what: "outputs", found: outputs.shape().into(), expected })
            }
            Variance::Learned { .. } => {
                let (mean, ln_variance) = outputs.view().split_at(last, outputs.len_of(last) / 2);
                // Far from the data a log-variance can be anything, and the variance must stay positive and finite.
                Ok([mean.to_owned(), ln_variance.mapv(|value| value.clamp(-200.0, 200.0).exp())])
            }
        }
    }
}

impl Likelihood for Gaussian {
    type Targets = Array2<f32>;

    fn nll(&self, outputs: Tensor<2>, targets: &Array2<f32>) -> Result<Tensor<1>, Error> {
        let (rows, count) = targets.dim();
        if outputs.dims() != [rows, self.outputs(count)] {
            let expected =
                format!("the shape {:?} for targets of shape {:?}", [rows, self.outputs(count)], [rows, count]);
            return Err(Error::Shape { what: "outputs", found: outputs.dims().into(), expected });
        }
        let squared_errors =
            (outputs.clone().narrow(1, 0, count) - Tensor::<2>::upload(targets, &outputs.device())).square();
        let ln_tau = std::f64::consts::TAU.ln();
        let twice = match self.0 {
            Variance::Fixed(variance) => squared_errors / variance + (variance.ln() + ln_tau),
            Variance::Learned { beta } => {
                let ln_variance = outputs.narrow(1, count, count);
                let twice = squared_errors * ln_variance.clone().neg().exp() + ln_variance.clone() + ln_tau;
                if beta > 0.0 { twice * (ln_variance.without_autodiff() * beta).exp() } else { twice }
            }
        };
        Ok(twice.sum() / (2 * rows) as f64)
    }
}
