//! What the three variational objectives share.

use burn::tensor::{Device, Tensor};
use fseb_data::Seed;

use super::posterior::{Layout, Noise};
use crate::{Error, Likelihood, Loss, PsMap};

/// `S`, `I` and `J`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Draws {
    pub likelihood: usize,
    pub context_batches: usize,
    pub penalty: usize,
}

/// What the variational objectives share.
#[derive(Debug, Clone)]
pub(super) struct Common<L> {
    pub base: PsMap<L>,
    pub draws: Draws,
    pub layout: Layout,
    pub device: Device,
}

impl<L> Common<L> {
    pub(super) fn noise(&self, passes: usize, seed: Seed) -> Vec<Noise> {
        (0..passes).map(|pass| self.layout.noise(seed, pass, &self.device)).collect()
    }
}

impl<L: Likelihood> Common<L> {
    /// The NLL of a batch, averaged over its outputs under each draw of the weights.
    pub(super) fn mean_nll(&self, of_draws: Vec<Tensor<2>>, targets: &L::Targets) -> Result<Loss, Error> {
        let nlls = of_draws.iter().map(|outputs| self.base.likelihood.nll(outputs.clone(), targets));
        Ok(Loss::new(super::mean(nlls.collect::<Result<_, _>>()?)).with_outputs(of_draws[0].clone()))
    }
}
