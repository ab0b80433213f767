use burn::tensor::activation::log_softmax;
use burn::tensor::{Tensor, TensorData};
use fseb_data::Rows;

use crate::Error;

/// How a network's outputs give targets their probability.
pub trait Likelihood: Clone + Send + Sync + 'static {
    /// A batch of targets, on the host.
    type Targets: Rows;

    /// The negative log-likelihood, as a mean over the rows of `[rows, outputs]`.
    fn nll(&self, outputs: Tensor<2>, targets: &Self::Targets) -> Result<Tensor<1>, Error>;
}

/// Outputs are logits, and targets are class indices. Outputs of zero make every class equally likely.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Categorical;

impl Likelihood for Categorical {
    type Targets = Vec<usize>;

    fn nll(&self, outputs: Tensor<2>, labels: &Vec<usize>) -> Result<Tensor<1>, Error> {
        let [rows, classes] = outputs.dims();
        if rows != labels.len() {
            return Err(fseb_data::Error::Lengths { inputs: rows, targets: labels.len() }.into());
        }
        let mut weights = vec![0.0; rows * classes];
        for (row, &label) in labels.iter().enumerate() {
            if label >= classes {
                return Err(Error::Label { row, label, classes });
            }
            weights[row * classes + label] = -1.0 / rows as f64;
        }
        let weights = Tensor::from_data(TensorData::new(weights, [rows, classes]), &outputs.device());
        Ok((log_softmax(outputs, 1) * weights).sum())
    }
}
