use burn::tensor::Tensor;
use fseb_cpu::{Engine, Summand, sum_of};
use fseb_data::{Batch, Rows, Seed};

use super::common::Common;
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

    /// Gives the prior a [mean](FunctionPrior::with_mean).
    pub fn with_prior_mean(self, mean: &[f64]) -> Result<Self, Error> {
        Ok(Self { prior: self.prior.with_mean(mean)?, ..self })
    }
}

impl<M: Network<Input = N::Input>, N: Network, L: Likelihood> Objective<Variational<M>> for EbVi<N, L> {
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

    fn evaluate(&self, model: &Variational<M>, EbViStep { joint, targets, noise }: Self::Step) -> Result<Loss, Error> {
        let Common { base, draws, .. } = &self.common;
        let (mut of_batch, mut penalties, mut squares) = (Vec::new(), Vec::new(), Vec::new());
        for (pass, noise) in noise.iter().enumerate() {
            let (network, weights) = model.perturbed(noise);
            let outputs = checked_outputs(&network, joint.inputs.clone())?;
            if pass < draws.likelihood {
                of_batch.push(outputs.clone().narrow(0, 0, targets.row_count()));
            }
            if pass < draws.penalty {
                penalties.extend(joint.draws.iter().map(|draw| draw.penalty(&outputs)));
                let weights = weights.into_iter().filter(|_| base.l2 > 0.0);
                squares.extend(
                    weights.map(|weights| sum_of(Engine::default(), Summand::SQUARE, weights)).reduce(Tensor::add),
                );
            }
        }

        let mut loss = self.common.mean_nll(of_batch, &targets)?.plus("function", mean(penalties));
        if !squares.is_empty() {
            loss = loss.plus("weights", mean(squares) * (base.l2 / 2.0));
        }
        let sums = model.ln_sigma().map(|ln_sigma| sum_of(Engine::default(), Summand::VALUE, ln_sigma));
        Ok(match sums.reduce(Tensor::add) {
            Some(entropy) => loss.plus("entropy", entropy / -base.examples),
            None => loss,
        })
    }
}
