use burn::tensor::Tensor;
use fseb_cpu::{Engine, Summand, sum_of};
use fseb_data::{Batch, Seed};

use super::common::Common;
use super::{PsViStep, Variational};
use crate::objective::{check_batch, checked_outputs};
use crate::weights::sum_of_squares;
use crate::{Categorical, Error, Likelihood, Loss, Network, Objective};

/// `ps-vi`, mean-field variational inference: `sampled NLL + KL(q ‖ N(0, I/τ_θ)) / N`.
///
/// [`ViConfig::init_ps_vi`](crate::ViConfig::init_ps_vi) makes one.
#[derive(Debug, Clone)]
pub struct PsVi<L = Categorical> {
    pub(super) common: Common<L>,
}

impl<N: Network, L: Likelihood> Objective<Variational<N>> for PsVi<L> {
    type Input = N::Input;
    type Targets = L::Targets;
    type Step = PsViStep<N::Input, L::Targets>;

    fn prepare(&self, batch: Batch<N::Input, L::Targets>, seed: Seed) -> Result<Self::Step, Error> {
        check_batch(&batch)?;
        Ok(PsViStep { batch, noise: self.common.noise(self.common.draws.likelihood, seed) })
    }

    fn evaluate(&self, model: &Variational<N>, PsViStep { batch, noise }: Self::Step) -> Result<Loss, Error> {
        let Common { base, layout, .. } = &self.common;
        let outputs = noise.iter().map(|noise| checked_outputs(&model.perturbed(noise).0, batch.inputs.clone()));
        let nll = self.common.mean_nll(outputs.collect::<Result<_, _>>()?, &batch.targets)?;

        // Twice the divergence is the sum over weights of τ·μ² + (τ·σ² − ln σ²) − 1 − ln τ.
        let tau = base.l2 * base.examples;
        let of_fixed = layout.fixed_sigma().map_or(0.0, |sigma| tau * sigma * sigma - 2.0 * sigma.ln());
        let of_means = sum_of_squares(model.mean()).ok_or(Error::NothingToTrain)? * tau;
        let of_ln_sigma = Summand { linear: -2.0, square: 0.0, exp_of_twice: tau };
        let of_learned = model.ln_sigma().map(|ln_sigma| sum_of(Engine::default(), of_ln_sigma, ln_sigma));
        let twice = of_learned.fold(of_means, Tensor::add) + layout.weights() as f64 * (of_fixed - 1.0 - tau.ln());
        Ok(nll.plus("weights", twice / (2.0 * base.examples)))
    }
}
