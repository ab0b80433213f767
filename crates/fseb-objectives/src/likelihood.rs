use burn::tensor::Tensor;
use fseb_cpu::{Engine, cross_entropy};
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
        if let Some((row, &label)) = labels.iter().enumerate().find(|(_, label)| **label >= classes) {
            return Err(Error::Label { row, label, classes });
        }
        Ok(cross_entropy(Engine::default(), outputs, labels))
    }
}
