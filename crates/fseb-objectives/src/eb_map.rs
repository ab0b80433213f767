use fseb_context::Sampler;
use fseb_data::{Batch, Rows, Seed};

use crate::objective::{check_batch, checked_outputs};
use crate::prior::Joint;
use crate::{
    Categorical, Error, FunctionPrior, Input, Likelihood, Loss, Network, Objective, PriorConfig, PsMap, PsMapConfig,
};

/// The settings of [`EbMap`].
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct EbMapConfig<L = Categorical> {
    base: PsMapConfig<L>,
    prior: PriorConfig,
}

impl EbMapConfig {
    /// For a training set of `examples` rows, with the categorical likelihood, `τ_θ = 0` and the default prior.
    pub fn new(examples: usize) -> Self {
        Self { base: PsMapConfig::new(examples), prior: PriorConfig::default() }
    }
}

impl<L: Likelihood> EbMapConfig<L> {
    /// Sets the prior on functions.
    pub fn with_prior(self, prior: PriorConfig) -> Self {
        Self { prior, ..self }
    }

    /// Sets `τ_θ`, the precision of the prior on the weights.
    pub fn with_tau_theta(self, tau_theta: f64) -> Self {
        Self { base: self.base.with_tau_theta(tau_theta), ..self }
    }

    /// Sets the likelihood.
    pub fn with_likelihood<K: Likelihood>(self, likelihood: K) -> EbMapConfig<K> {
        EbMapConfig { base: self.base.with_likelihood(likelihood), prior: self.prior }
    }

    /// Checks the settings, and freezes and scales a copy of `model` as the prior: see [`PriorConfig::init`].
    pub fn init<N: Network>(
        &self,
        model: &N,
        sampler: impl Sampler<<N::Input as Input>::Host> + 'static,
        seed: Seed,
    ) -> Result<EbMap<N, L>, Error> {
        self.init_with(self.prior.init(model, sampler, seed)?)
    }

    /// Checks the settings, and takes a prior that has been made already, such as one with a teacher or a mean.
    pub fn init_with<F: Network>(&self, prior: FunctionPrior<F>) -> Result<EbMap<F, L>, Error> {
        Ok(EbMap { base: self.base.init()?, prior })
    }
}

/// `eb-map`, which the paper's tables call FS-EB: `mean NLL + (τ_f/2·Σ_k f_kᵀ K⁻¹ f_k + τ_θ/2·‖θ‖²) / N`.
///
/// `f_k` holds output `k` on this step's context points, and `K` is the kernel of the [`FunctionPrior`] there. `N` is the
/// type of that prior's frozen network.
#[derive(Debug)]
pub struct EbMap<N: Network, L = Categorical> {
    base: PsMap<L>,
    prior: FunctionPrior<N>,
}

impl<N: Network, L> EbMap<N, L> {
    /// The prior on functions.
    pub fn prior(&self) -> &FunctionPrior<N> {
        &self.prior
    }

    /// Gives the prior a [mean](FunctionPrior::with_mean).
    pub fn with_prior_mean(self, mean: &[f64]) -> Result<Self, Error> {
        Ok(Self { prior: self.prior.with_mean(mean)?, ..self })
    }
}

/// A prepared step of [`EbMap`].
#[derive(Debug)]
pub struct EbMapStep<X, Y> {
    joint: Joint<X>,
    targets: Y,
}

impl<M: Network<Input = N::Input>, N: Network, L: Likelihood> Objective<M> for EbMap<N, L> {
    type Input = N::Input;
    type Targets = L::Targets;
    type Step = EbMapStep<N::Input, L::Targets>;

    fn prepare(&self, batch: Batch<N::Input, L::Targets>, seed: Seed) -> Result<Self::Step, Error> {
        check_batch(&batch)?;
        Ok(EbMapStep { joint: self.prior.join(batch.inputs, 1, self.base.examples, seed)?, targets: batch.targets })
    }

    fn evaluate(&self, model: &M, EbMapStep { joint, targets }: Self::Step) -> Result<Loss, Error> {
        let outputs = checked_outputs(model, joint.inputs)?;
        let of_batch = outputs.clone().narrow(0, 0, targets.row_count());
        let nll = self.base.likelihood.nll(of_batch.clone(), &targets)?;
        Ok(Loss::new(nll).plus("function", joint.draws[0].penalty(&outputs)).with_outputs(of_batch))
    }

    fn l2(&self) -> f64 {
        self.base.l2
    }
}
