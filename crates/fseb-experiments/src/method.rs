//! The methods by name, and training with any of them.

use std::fmt;

use anyhow::Result;
use clap::ValueEnum;
use fseb_context::Sampler;
use fseb_data::{Seed, Source};
use fseb_objectives::{EbMapConfig, Input, Likelihood, Network, PsMapConfig};
use fseb_train::Trainer;
use serde::{Deserialize, Serialize};

use crate::settings::Prior;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Method {
    PsMap,
    EbMap,
}

pub(crate) type Host<N> = <<N as Network>::Input as Input>::Host;

/// What is trained, and on what.
pub(crate) struct Problem<N, L, S, F> {
    pub model: N,
    pub likelihood: L,
    pub data: S,
    /// Makes the sampler of context points, for the methods that need one.
    pub contexts: F,
}

impl Method {
    pub(crate) fn has_contexts(self) -> bool {
        self != Self::PsMap
    }

    pub(crate) fn fit<N, L, S, C>(
        self,
        Problem { model, likelihood, data, contexts }: Problem<N, L, S, impl FnOnce() -> Result<C>>,
        prior: &Prior,
        trainer: Trainer,
        seed: Seed,
    ) -> Result<N>
    where
        N: Network,
        L: Likelihood,
        S: Source<Inputs = Host<N>, Targets = L::Targets>,
        C: Sampler<Host<N>> + 'static,
    {
        Ok(match self {
            Self::PsMap => {
                let config =
                    PsMapConfig::new(data.examples()).with_tau_theta(prior.tau_theta).with_likelihood(likelihood);
                trainer.fit(model, &config.init()?, &data, seed)?
            }
            Self::EbMap => {
                let config =
                    EbMapConfig::new(data.examples()).with_tau_theta(prior.tau_theta).with_likelihood(likelihood);
                let objective = config.with_prior(prior.config()).init(&model, contexts()?, seed)?;
                trainer.fit(model, &objective, &data, seed)?
            }
        })
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no method is skipped").get_name())
    }
}
