//! The mean of a model's weights over the last steps of a run (Izmailov et al., 2018).

use burn::module::Module;
use burn::tensor::Tensor;

use crate::parameters::{flat_tensors, with_flat_tensors};

pub(crate) struct Average {
    /// This many steps at the start of the run have no part in it.
    skipped: usize,
    /// The mean so far of each float tensor of the model. There are none before the first step that counts.
    pub means: Vec<Tensor<1>>,
}

impl Average {
    pub(crate) fn over_last(share: f64, steps: usize) -> Self {
        Self { skipped: steps - (share * steps as f64).round() as usize, means: Vec::new() }
    }

    /// Takes in the model as it is after step number `step`, counted from 1.
    pub(crate) fn add(&mut self, model: &impl Module, step: usize) {
        if step <= self.skipped {
            return;
        }
        // A copy for inference has this step's running statistics, whether or not the run pauses here.
        let latest = flat_tensors(&model.valid());
        let weight = 1.0 / (step - self.skipped) as f64;
        let moved = |(mean, value): (Tensor<1>, Tensor<1>)| mean.clone() + (value - mean) * weight;
        self.means = if self.means.is_empty() { latest } else { self.means.drain(..).zip(latest).map(moved).collect() };
    }

    /// Gives the model the mean, if there is one.
    pub(crate) fn apply<M: Module>(&mut self, model: M) -> M {
        if self.means.is_empty() { model } else { with_flat_tensors(model, std::mem::take(&mut self.means)) }
    }
}
