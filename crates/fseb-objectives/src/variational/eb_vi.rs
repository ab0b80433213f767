use burn::tensor::Tensor;
use fseb_data::{Batch, Rows, Seed};

use super::config::Common;
use super::{EbViStep, Variational, mean};
use crate::objective::{check_batch, checked_outputs};
use crate::{Categorical, Error, FunctionPrior, Likelihood, Loss, Network, Objective};

/// `eb-vi`: the loss of [`EbMap`](crate::EbMap), averaged over draws of the weights.
///
/// The NLL is averaged over `S` draws, and both penalties over `J` draws and `I` batches of context points. Draws are
/// shared, so a step takes `max(S, J)` passes. A learned `σ` adds `−Σ ln σ / N`.
/// [`ViConfig::init_eb_vi`](crate::ViConfig::init_eb_vi) makes one.
#[derive(Debug)]
pub struct EbVi<N: Network, L = Categorical> {
    pub(super) common: Common<L>,
    pub(super) prior: FunctionPrior<N>,
}

impl<N: Network, L> EbVi<N, L> {
    /// The prior on functions.
    pub fn prior(&self) -> &FunctionPrior<N> {
        &self.prior
    }
}

impl<N: Network, L: Likelihood> Objective<Variational<N>> for EbVi<N, L> {
    type Input = N::Input;
    type Targets = L::Targets;
    type Step = EbViStep<N::Input, L::Targets>;

    fn prepare(&self, batch: Batch<N::Input, L::Targets>, seed: Seed) -> Result<Self::Step, Error> {
        check_batch(&batch)?;
        let Common { base, draws, .. } = &self.common;
        let joint = self.prior.join(batch.inputs, draws.context_batches, base.examples, seed)?;
        Ok(EbViStep {
            joint,
            targets: batch.targets,
            noise: self.common.noise(draws.likelihood.max(draws.penalty), seed),
        })
    }

    fn evaluate(&self, model: &Variational<N>, EbViStep { joint, targets, noise }: Self::Step) -> Result<Loss, Error> {
        let Common { base, draws, .. } = &self.common;
        let (mut nlls, mut penalties, mut squares) = (Vec::new(), Vec::new(), Vec::new());
        for (pass, noise) in noise.iter().enumerate() {
            let (network, weights) = model.perturbed(noise);
            let outputs = checked_outputs(&network, joint.inputs.clone())?;
            if pass < draws.likelihood {
                nlls.push(base.likelihood.nll(outputs.clone().narrow(0, 0, targets.row_count()), &targets)?);
            }
            if pass < draws.penalty {
                penalties.extend(joint.draws.iter().map(|draw| draw.penalty(&outputs)));
                let weights = weights.into_iter().filter(|_| base.l2 > 0.0);
                squares.extend(weights.map(|weights| weights.square().sum()).reduce(Tensor::add));
            }
        }

        let mut loss = Loss::new(mean(nlls)).plus("function", mean(penalties));
        if !squares.is_empty() {
            loss = loss.plus("weights", mean(squares) * (base.l2 / 2.0));
        }
        Ok(match model.ln_sigma().map(Tensor::sum).reduce(Tensor::add) {
            Some(entropy) => loss.plus("entropy", entropy / -base.examples),
            None => loss,
        })
    }
}
