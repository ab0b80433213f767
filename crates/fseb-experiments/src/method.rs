//! The methods by name, and training with any of them.

use std::fmt;

use anyhow::Result;
use burn::module::Module;
use clap::ValueEnum;
use fseb_context::Sampler;
use fseb_data::{Seed, Source};
use fseb_objectives::{
    EbMapConfig, Input, Likelihood, Network, Objective, PsMapConfig, Sigma, Variational, ViConfig, device_of,
};
use fseb_train::{Ensemble, Trainer};
use serde::{Deserialize, Serialize};

use crate::outlier_exposure::OutlierExposure;
use crate::settings::{Posterior, Prior};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Method {
    PsMap,
    EbMap,
    EbVi,
    FsVi,
    PsVi,
    OutlierExposure,
}

pub(crate) type Host<N> = <<N as Network>::Input as Input>::Host;
pub(crate) type Boxed<X> = Box<dyn Sampler<X>>;

/// What is trained, and on what.
pub(crate) struct Problem<'a, N: Network, L: Likelihood> {
    pub model: &'a dyn Fn(Seed) -> Result<N>,
    pub likelihood: L,
    pub data: &'a dyn Source<Inputs = Host<N>, Targets = L::Targets>,
    /// Called only for the methods that have context points.
    pub contexts: &'a dyn Fn() -> Result<Boxed<Host<N>>>,
}

/// A way to run the training loop.
pub(crate) trait Fit {
    fn fit<M, O, S>(self, model: M, objective: &O, data: &S, seed: Seed) -> Result<M>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized;
}

impl Fit for Trainer<'_> {
    fn fit<M, O, S>(self, model: M, objective: &O, data: &S, seed: Seed) -> Result<M>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized,
    {
        Ok(Trainer::fit(self, model, objective, data, seed)?)
    }
}

impl Method {
    pub(crate) fn is_variational(self) -> bool {
        matches!(self, Self::EbVi | Self::FsVi | Self::PsVi)
    }

    pub(crate) fn has_contexts(self) -> bool {
        !matches!(self, Self::PsMap | Self::PsVi)
    }

    /// Trains one network, or one distribution over networks.
    pub(crate) fn fit<N: Network, L: Likelihood>(
        self,
        problem: &Problem<N, L>,
        (prior, posterior): (&Prior, &Posterior),
        trainer: impl Fit,
        seed: Seed,
    ) -> Result<Ensemble<N>> {
        let Problem { likelihood, data, contexts, .. } = problem;
        let (model, data, examples) = ((problem.model)(seed)?, *data, data.examples());
        if self == Self::PsMap {
            let config = PsMapConfig::new(examples).with_tau_theta(prior.tau_theta).with_likelihood(likelihood.clone());
            return Ok(Ensemble::of(&trainer.fit(model, &config.init()?, data, seed)?));
        }
        if self == Self::EbMap {
            let config = EbMapConfig::new(examples).with_tau_theta(prior.tau_theta).with_likelihood(likelihood.clone());
            let objective = config.with_prior(prior.config()).init(&model, contexts()?, seed)?;
            return Ok(Ensemble::of(&trainer.fit(model, &objective, data, seed)?));
        }
        if self == Self::OutlierExposure {
            let objective = OutlierExposure::<N, L> {
                likelihood: likelihood.clone(),
                contexts: contexts()?,
                points: prior.config().context_points,
                weight: prior.strength.unwrap_or(0.5),
                l2: prior.tau_theta / examples as f64,
                device: device_of(&model)?,
            };
            return Ok(Ensemble::of(&trainer.fit(model, &objective, data, seed)?));
        }

        let sigma = if posterior.learn_sigma { Sigma::Learned(posterior.sigma) } else { Sigma::Fixed(posterior.sigma) };
        let model = Variational::new(model, sigma)?;
        let config = ViConfig::new(examples)
            .with_tau_theta(prior.tau_theta)
            .with_likelihood(likelihood.clone())
            .with_prior(prior.config())
            .with_likelihood_draws(posterior.likelihood_draws.get())
            .with_context_batches(posterior.context_batches.get())
            .with_penalty_draws(posterior.penalty_draws.get());
        let trained = match self {
            Self::EbVi => {
                config.init_eb_vi(&model, contexts()?, seed).map(|eb_vi| trainer.fit(model, &eb_vi, data, seed))
            }
            Self::FsVi => {
                config.init_fs_vi(&model, contexts()?, seed).map(|fs_vi| trainer.fit(model, &fs_vi, data, seed))
            }
            _ => config.init_ps_vi(&model).map(|ps_vi| trainer.fit(model, &ps_vi, data, seed)),
        };
        Ok(Ensemble::of_draws(&trained??, posterior.prediction_draws.get(), seed)?)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no method is skipped").get_name())
    }
}
