use fseb_context::Sampler;
use fseb_data::Seed;

use super::common::{Common, Draws};
use super::{EbVi, FsVi, PsVi, Variational};
use crate::checks::check_count;
use crate::{Categorical, Error, FunctionPrior, Input, Likelihood, Network, PriorConfig, PsMapConfig, device_of};

/// The settings of the three variational objectives. Each reads those that its formula has.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct ViConfig<L = Categorical> {
    base: PsMapConfig<L>,
    prior: PriorConfig,
    draws: Draws,
}

impl ViConfig {
    /// For a training set of `examples` rows, with the categorical likelihood, `τ_θ = 0`, the default prior on
    /// functions and `S = I = J = 1`.
    pub fn new(examples: usize) -> Self {
        let draws = Draws { likelihood: 1, context_batches: 1, penalty: 1 };
        Self { base: PsMapConfig::new(examples), prior: PriorConfig::default(), draws }
    }
}

impl<L: Likelihood> ViConfig<L> {
    /// Sets the prior on functions, for [`EbVi`] and [`FsVi`].
    pub fn with_prior(self, prior: PriorConfig) -> Self {
        Self { prior, ..self }
    }

    /// Sets `τ_θ`, the precision of the prior on the weights, for [`EbVi`] and [`PsVi`].
    pub fn with_tau_theta(self, tau_theta: f64) -> Self {
        Self { base: self.base.with_tau_theta(tau_theta), ..self }
    }

    /// Sets the likelihood.
    pub fn with_likelihood<K: Likelihood>(self, likelihood: K) -> ViConfig<K> {
        ViConfig { base: self.base.with_likelihood(likelihood), prior: self.prior, draws: self.draws }
    }

    /// Sets `S`, the draws of the weights over which the NLL is averaged.
    pub fn with_likelihood_draws(self, likelihood: usize) -> Self {
        Self { draws: Draws { likelihood, ..self.draws }, ..self }
    }

    /// Sets `I`, the batches of context points a step, for [`EbVi`] and [`FsVi`].
    pub fn with_context_batches(self, context_batches: usize) -> Self {
        Self { draws: Draws { context_batches, ..self.draws }, ..self }
    }

    /// Sets `J`, the draws of the weights over which the penalties of [`EbVi`] are averaged.
    pub fn with_penalty_draws(self, penalty: usize) -> Self {
        Self { draws: Draws { penalty, ..self.draws }, ..self }
    }

    /// Checks the settings, and freezes and scales the mean of `model` as the prior: see [`PriorConfig::init`].
    pub fn init_eb_vi<N: Network>(
        &self,
        model: &Variational<N>,
        sampler: impl Sampler<<N::Input as Input>::Host> + 'static,
        seed: Seed,
    ) -> Result<EbVi<N, L>, Error> {
        self.init_eb_vi_with(model, self.prior.init(model.mean(), sampler, seed)?)
    }

    /// Checks the settings, and takes a prior that has been made already.
    pub fn init_eb_vi_with<N: Network, F: Network<Input = N::Input>>(
        &self,
        model: &Variational<N>,
        prior: FunctionPrior<F>,
    ) -> Result<EbVi<F, L>, Error> {
        Ok(EbVi { common: self.common(model)?, prior })
    }

    /// Checks the settings, and freezes and scales the mean of `model` as the prior: see [`PriorConfig::init`].
    pub fn init_fs_vi<N: Network>(
        &self,
        model: &Variational<N>,
        sampler: impl Sampler<<N::Input as Input>::Host> + 'static,
        seed: Seed,
    ) -> Result<FsVi<N, L>, Error> {
        self.init_fs_vi_with(model, self.prior.init(model.mean(), sampler, seed)?)
    }

    /// Checks the settings, and takes a prior that has been made already.
    pub fn init_fs_vi_with<N: Network, F: Network<Input = N::Input>>(
        &self,
        model: &Variational<N>,
        prior: FunctionPrior<F>,
    ) -> Result<FsVi<F, L>, Error> {
        Ok(FsVi { common: self.common(model)?, prior })
    }

    /// Checks the settings. `τ_θ` and `σ` must be positive, or the KL divergence is infinite.
    pub fn init_ps_vi<N: Network>(&self, model: &Variational<N>) -> Result<PsVi<L>, Error> {
        let common = self.common(model)?;
        match (common.base.l2, common.layout.fixed_sigma()) {
            (0.0, _) => Err(Error::Setting { name: "tau_theta", value: 0.0, expected: "positive for ps-vi" }),
            (_, Some(0.0)) => Err(Error::Setting { name: "sigma", value: 0.0, expected: "positive for ps-vi" }),
            _ => Ok(PsVi { common }),
        }
    }

    fn common<N: Network>(&self, model: &Variational<N>) -> Result<Common<L>, Error> {
        check_count("likelihood_draws", self.draws.likelihood)?;
        check_count("context_batches", self.draws.context_batches)?;
        check_count("penalty_draws", self.draws.penalty)?;
        Ok(Common {
            base: self.base.init()?,
            draws: self.draws,
            layout: model.layout().clone(),
            device: device_of(model)?,
        })
    }
}
