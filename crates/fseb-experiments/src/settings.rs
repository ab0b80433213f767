//! The settings of one run, as a recipe resolves to them.

use std::num::{NonZeroU32, NonZeroUsize};

use anyhow::{Result, bail, ensure};
use burn::tensor::Device;
use fseb_data::Seed;
use fseb_models::{Activation, Mlp, MlpConfig};
use fseb_objectives::{PriorConfig, PsMapConfig, Sigma};
use fseb_train::{MethodConfig, TrainConfig};
use serde::{Deserialize, Serialize};

use crate::lines::Entry;
use crate::method::{Method, PostHoc};

/// `S` is the experiment's own part: its data and its network.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings<S> {
    pub method: Method,
    /// What tables call it, beside its method and contexts.
    #[serde(default, skip_serializing)]
    pub label: String,
    /// Samplers joined by `+`, each with an optional weight: `2*shuffle+box`.
    pub context: String,
    /// The number of networks, each trained from a seed of its own.
    #[serde(default = "one")]
    pub ensemble: NonZeroU32,
    pub setup: S,
    pub train: TrainConfig,
    pub prior: Prior,
    #[serde(default)]
    pub posterior: Posterior,
    #[serde(default, skip_serializing_if = "Rival::is_unset")]
    pub rival: Rival,
}

fn one() -> NonZeroU32 {
    NonZeroU32::MIN
}

impl<S: Serialize> Settings<S> {
    /// Finds what mistakes it can before anything is trained. `contexts` holds the samplers that may be named.
    pub(crate) fn check(&self, contexts: &[&str]) -> Result<()> {
        drop(self.train.init()?);
        self.prior.config().check()?;
        PsMapConfig::new(1).with_tau_theta(self.prior.tau_theta).init()?;
        let method = self.method;
        ensure!(!method.needs_features() || self.ensemble.get() == 1, "{method} takes one network, and no ensemble");
        crate::contexts::parts(&self.context, contexts).map(drop)
    }

    /// Without what the method does not read, so that a change to that leaves its runs finished.
    pub(crate) fn pruned(mut self) -> Self {
        if !self.method.has_contexts() {
            (self.context, self.prior) = ("none".into(), Prior { tau_theta: self.prior.tau_theta, ..Prior::default() });
        }
        if !self.method.is_variational() {
            self.posterior = Posterior::default();
        }
        self.rival = self.rival.read_by(self.method);
        self
    }

    pub(crate) fn entry(&self) -> Result<Entry> {
        let mut settings = serde_json::to_value(self)?;
        settings.sort_all_objects();
        let (context, label) = (self.context.clone(), self.label.clone());
        Ok(Entry { method: self.method, ensemble: self.ensemble.get(), context, label, settings })
    }

    /// The row of a single `ps-map` whose network is also this row's first, if there is such a row.
    pub(crate) fn plain_entry(&self) -> Result<Option<Entry>> {
        if self.method.of_training() != Method::PS_MAP {
            return Ok(None);
        }
        let Self { context, setup, train, prior, posterior, .. } = self;
        let plain = Settings {
            method: Method::PS_MAP,
            label: String::new(),
            context: context.clone(),
            ensemble: one(),
            setup,
            train: *train,
            prior: *prior,
            posterior: *posterior,
            rival: Rival::default(),
        };
        plain.entry().map(Some)
    }
}

/// The settings of the rivals. The first is the rate of `mc-dropout`, and the last two are for `mahalanobis`.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rival {
    #[serde(skip_serializing_if = "Option::is_none")]
    dropout: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    draws: Option<NonZeroUsize>,
    /// That of `laplace`. Without it, the marginal likelihood chooses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prior_precision: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    neighbours: Option<NonZeroUsize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ridge: Option<f64>,
    /// Whether the features are first scaled to length 1.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unit_length: bool,
}

impl Rival {
    fn is_unset(&self) -> bool {
        *self == Self::default()
    }

    fn read_by(self, method: Method) -> Self {
        let Self { dropout, draws, prior_precision, neighbours, ridge, unit_length } = self;
        let unset = Self::default();
        match method {
            Method::McDropout => Self { dropout, draws, ..unset },
            Method::PostHoc(PostHoc::Laplace) => Self { prior_precision, draws, ..unset },
            Method::PostHoc(PostHoc::NearestNeighbour) => Self { neighbours, ..unset },
            Method::PostHoc(PostHoc::Mahalanobis) => Self { ridge, unit_length, ..unset },
            _ => unset,
        }
    }

    pub(crate) fn dropout(&self) -> f64 {
        self.dropout.unwrap_or(0.2)
    }

    pub(crate) fn draws(&self) -> usize {
        self.draws.map_or(50, NonZeroUsize::get)
    }

    pub(crate) fn neighbours(&self, examples: usize) -> usize {
        self.neighbours.map_or(examples.div_ceil(1000), NonZeroUsize::get)
    }

    pub(crate) fn ridge(&self) -> f64 {
        self.ridge.unwrap_or(0.001)
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prior {
    pub tau_theta: f64,
    pub strength: Option<f64>,
    /// Overrules `strength`.
    pub tau_f: Option<f64>,
    pub feature_scale: Option<Scale>,
    pub bias: Option<f64>,
    pub context_points: Option<usize>,
    pub training_points: Option<bool>,
    /// Giving it turns `training_points` on, unless that is given too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub training_weight: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub training_sample: Option<usize>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "\"auto\" or a number")]
pub(crate) enum Scale {
    Auto,
    #[serde(untagged)]
    Fixed(f64),
}

impl Prior {
    /// The library's defaults, with what the recipe sets.
    pub(crate) fn config(&self) -> PriorConfig {
        let mut config = PriorConfig::default();
        config = self.strength.map_or(config, |strength| config.with_strength(strength));
        config = self.tau_f.map_or(config, |tau_f| config.with_tau_f(tau_f));
        if let Some(Scale::Fixed(scale)) = self.feature_scale {
            config = config.with_feature_scale(scale);
        }
        config = self.training_weight.map_or(config, |weight| config.with_training_weight(weight));
        config.training_sample = self.training_sample;
        config.bias = self.bias.unwrap_or(config.bias);
        config.context_points = self.context_points.unwrap_or(config.context_points);
        config.training_points = self.training_points.unwrap_or(config.training_points);
        config
    }
}

/// The settings of the variational methods.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Posterior {
    /// Where it starts, if it is learned.
    pub sigma: f64,
    pub learn_sigma: bool,
    pub likelihood_draws: NonZeroUsize,
    pub context_batches: NonZeroUsize,
    pub penalty_draws: NonZeroUsize,
    pub prediction_draws: NonZeroUsize,
}

impl Posterior {
    /// `config`, with these settings.
    pub(crate) fn over<L>(&self, mut config: MethodConfig<L>) -> MethodConfig<L> {
        config.sigma = if self.learn_sigma { Sigma::Learned(self.sigma) } else { Sigma::Fixed(self.sigma) };
        config.likelihood_draws = self.likelihood_draws.get();
        config.context_batches = self.context_batches.get();
        config.penalty_draws = self.penalty_draws.get();
        config.prediction_draws = self.prediction_draws.get();
        config
    }
}

impl Default for Posterior {
    fn default() -> Self {
        Self {
            sigma: 0.001,
            learn_sigma: true,
            likelihood_draws: NonZeroUsize::MIN,
            context_batches: NonZeroUsize::MIN,
            penalty_draws: NonZeroUsize::MIN,
            prediction_draws: const { NonZeroUsize::new(20).unwrap() },
        }
    }
}

/// Which rows a run is scored on. Settings are chosen on `validation`, which never touches the test rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ScoreOn {
    Test,
    Validation,
}

impl ScoreOn {
    /// The seed of generated data. For validation the training points too are another draw.
    pub(crate) fn data_seed(self, seed: Seed) -> Seed {
        seed.fork("data", usize::from(self == Self::Validation))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MlpSettings {
    hidden: Vec<usize>,
    activation: String,
}

impl MlpSettings {
    pub(crate) fn init(&self, inputs: usize, outputs: usize, seed: Seed, device: &Device) -> Result<Mlp> {
        let activation = match self.activation.as_str() {
            "relu" => Activation::Relu,
            "tanh" => Activation::Tanh,
            other => bail!("there is no activation {other:?}; choose from relu, tanh"),
        };
        ensure!(self.hidden.iter().all(|&width| width <= 1 << 14), "a hidden layer may have at most 16384 units");
        Ok(MlpConfig::new(inputs, outputs).with_hidden(&*self.hidden).with_activation(activation).init(seed, device)?)
    }
}
