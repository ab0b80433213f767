//! The methods by name, and training with any of them.

use std::fmt;

use anyhow::Result;
use clap::ValueEnum;
use fseb_context::Sampler;
use fseb_data::{Seed, Source};
use fseb_objectives::{EbMapConfig, Input, Likelihood, Network, PsMapConfig, Sigma, Variational, ViConfig};
use fseb_train::{Ensemble, Trainer};
use serde::{Deserialize, Serialize};

use crate::settings::{Posterior, Prior};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Method {
    PsMap,
    EbMap,
    EbVi,
    FsVi,
    PsVi,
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

impl Method {
    pub(crate) fn has_contexts(self) -> bool {
        !matches!(self, Self::PsMap | Self::PsVi)
    }

    /// Trains one network, or one distribution over networks.
    pub(crate) fn fit<N: Network, L: Likelihood>(
        self,
        problem: &Problem<N, L>,
        (prior, posterior): (&Prior, &Posterior),
        trainer: Trainer,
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
