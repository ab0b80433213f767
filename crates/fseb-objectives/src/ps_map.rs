use fseb_data::{Batch, Seed};

use crate::checks::{check_count, check_not_negative};
use crate::objective::{check_batch, checked_outputs};
use crate::{Categorical, Error, Likelihood, Loss, Network, Objective};

/// The settings of [`PsMap`].
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct PsMapConfig<L = Categorical> {
    examples: usize,
    tau_theta: f64,
    likelihood: L,
}

impl PsMapConfig {
    /// For a training set of `examples` rows, with the categorical likelihood and `τ_θ = 0`.
    pub fn new(examples: usize) -> Self {
        Self { examples, tau_theta: 0.0, likelihood: Categorical }
    }
}

impl<L: Likelihood> PsMapConfig<L> {
    /// Sets `τ_θ`, the precision of the prior on the weights.
    pub fn with_tau_theta(self, tau_theta: f64) -> Self {
        Self { tau_theta, ..self }
    }

    /// Sets the likelihood.
    pub fn with_likelihood<K: Likelihood>(self, likelihood: K) -> PsMapConfig<K> {
        PsMapConfig { examples: self.examples, tau_theta: self.tau_theta, likelihood }
    }

    /// Checks the settings.
    pub fn init(&self) -> Result<PsMap<L>, Error> {
        let examples = check_count("the number of training examples", self.examples)? as f64;
        let l2 = check_not_negative("tau_theta", self.tau_theta)? / examples;
        Ok(PsMap { likelihood: self.likelihood.clone(), examples, l2 })
    }
}

/// `ps-map`, ordinary training with a Gaussian prior on the weights: `mean NLL + τ_θ/2·‖θ‖² / N`.
#[derive(Debug, Clone)]
pub struct PsMap<L = Categorical> {
    pub(crate) likelihood: L,
    /// `N`.
    pub(crate) examples: f64,
    pub(crate) l2: f64,
}

impl<N: Network, L: Likelihood> Objective<N> for PsMap<L> {
    type Input = N::Input;
    type Targets = L::Targets;
    type Step = Batch<N::Input, L::Targets>;

    fn prepare(&self, batch: Self::Step, _: Seed) -> Result<Self::Step, Error> {
        check_batch(&batch)?;
        Ok(batch)
    }

    fn evaluate(&self, model: &N, batch: Self::Step) -> Result<Loss, Error> {
        let outputs = checked_outputs(model, batch.inputs)?;
        Ok(Loss::new(self.likelihood.nll(outputs.clone(), &batch.targets)?).with_outputs(outputs))
    }

    fn l2(&self) -> f64 {
        self.l2
    }
}
