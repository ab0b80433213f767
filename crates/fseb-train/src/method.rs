//! The five methods by name, for programs that choose one at run time.

use std::fmt;
use std::str::FromStr;

use burn::module::Module;
use fseb_data::{Seed, Source};
use fseb_objectives::context::Sampler;
use fseb_objectives::{
    EbMapConfig, FunctionPrior, Input, Likelihood, Network, Objective, PriorConfig, PsMapConfig, Sigma, Variational,
    ViConfig,
};
use serde::{Deserialize, Serialize};

use crate::{Ensemble, Error, Trainer};

/// A way to train. [`fseb_objectives`] has the formulas.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// Ordinary training, without context points.
    PsMap,
    /// FS-EB.
    #[default]
    EbMap,
    /// FS-EB with a distribution over the weights.
    EbVi,
    /// Function-space variational inference.
    FsVi,
    /// Mean-field variational inference, without context points.
    PsVi,
}

impl Method {
    /// Every method.
    pub const ALL: &[Self] = &[Self::PsMap, Self::EbMap, Self::EbVi, Self::FsVi, Self::PsVi];

    /// What flags and files call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::PsMap => "ps-map",
            Self::EbMap => "eb-map",
            Self::EbVi => "eb-vi",
            Self::FsVi => "fs-vi",
            Self::PsVi => "ps-vi",
        }
    }

    /// Whether it trains on context points.
    pub fn has_contexts(self) -> bool {
        !matches!(self, Self::PsMap | Self::PsVi)
    }

    /// Whether it trains a distribution over the weights.
    pub fn is_variational(self) -> bool {
        !matches!(self, Self::PsMap | Self::EbMap)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|known| known.name() == name).ok_or_else(|| Error::UnknownMethod(name.into()))
    }
}

type Host<N> = <<N as Network>::Input as Input>::Host;

/// A [`Method`] and its settings. Each method reads those that its formula has.
///
/// ```
/// use fseb_context::UniformBox;
/// use fseb_data::{Dataset, Seed};
/// use fseb_models::MlpConfig;
/// use fseb_objectives::Categorical;
/// use fseb_train::{Backend, MethodConfig, Optimizer, TrainConfig};
/// use ndarray::array;
///
/// let (data, seed) = (Dataset::new(array![[-1.0], [1.0]], vec![0, 1])?, Seed::new(0));
/// let network = MlpConfig::new(1, 2).init(seed, &Backend::Cpu.device()?.autodiff())?;
/// let contexts = UniformBox::around(data.inputs().view(), 4.0)?;
/// let trainer = TrainConfig::new(10, Optimizer::adamw(), 0.01).init()?;
///
/// let config = MethodConfig::new("eb-vi".parse()?, Categorical);
/// let ensemble = config.fit(network, Some(Box::new(contexts)), &data, seed, trainer)?;
/// assert_eq!(ensemble.predict(&array![[1.0]])?.dim(), (config.prediction_draws, 1, 2));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MethodConfig<L> {
    /// The method.
    pub method: Method,
    /// The likelihood.
    pub likelihood: L,
    /// `τ_θ`, the precision of the prior on the weights. It starts at 0, which `ps-vi` does not accept.
    pub tau_theta: f64,
    /// The prior on functions.
    pub prior: PriorConfig,
    /// Its mean.
    pub prior_mean: PriorMean,
    /// The [weight](FunctionPrior::with_output_weights) of each output in it, unless all are 1.
    pub output_weights: Option<Vec<f64>>,
    /// The standard deviation of the weights. It starts fixed, at 0.001.
    pub sigma: Sigma,
    /// See [`ViConfig::with_likelihood_draws`]. This and the next two start at 1.
    pub likelihood_draws: usize,
    /// See [`ViConfig::with_context_batches`].
    pub context_batches: usize,
    /// See [`ViConfig::with_penalty_draws`].
    pub penalty_draws: usize,
    /// The networks that stand for a distribution in the [`Ensemble`]. It starts at 20.
    pub prediction_draws: usize,
}

/// What the prior on functions pulls the outputs toward.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub enum PriorMean {
    /// Zero, as in the paper.
    #[default]
    Zero,
    /// A [constant](FunctionPrior::with_mean) for each output.
    Constants(Vec<f64>),
    /// The [outputs](FunctionPrior::with_mean_model) of the network as it is before training, such as an older model.
    InitialNetwork,
}

/// A training loop that can run any method, such as one with checkpoints or early stopping.
///
/// It is a trait and not a closure, since the types of the model and the objective depend on the method.
pub trait Fit<N: Network, Targets> {
    /// What the loop returns.
    type Output;

    /// Trains `model`. At any point, `ensemble` gives the networks that predict for it.
    fn fit<M: Module, O: Objective<M, Input = N::Input, Targets = Targets>>(
        self,
        model: M,
        objective: &O,
        ensemble: impl Fn(&M) -> Result<Ensemble<N>, Error>,
    ) -> Self::Output;
}

impl<L: Likelihood> MethodConfig<L> {
    /// With the default prior on functions.
    pub fn new(method: Method, likelihood: L) -> Self {
        Self {
            method,
            likelihood,
            tau_theta: 0.0,
            prior: PriorConfig::default(),
            prior_mean: PriorMean::Zero,
            output_weights: None,
            sigma: Sigma::Fixed(0.001),
            likelihood_draws: 1,
            context_batches: 1,
            penalty_draws: 1,
            prediction_draws: 20,
        }
    }

    /// Trains `network` to the end. `contexts` may be `None` for a method that has none.
    pub fn fit<N: Network, S: Source<Inputs = Host<N>, Targets = L::Targets> + ?Sized>(
        &self,
        network: N,
        contexts: Option<Box<dyn Sampler<Host<N>>>>,
        data: &S,
        seed: Seed,
        trainer: Trainer,
    ) -> Result<Ensemble<N>, Error> {
        self.fit_with(network, contexts, data.examples(), seed, ToTheEnd { trainer, data, seed })?
    }

    /// Sets up the model and the objective for a training set of so many `examples`, and hands them to your own loop.
    pub fn fit_with<N: Network, F: Fit<N, L::Targets>>(
        &self,
        network: N,
        contexts: Option<Box<dyn Sampler<Host<N>>>>,
        examples: usize,
        seed: Seed,
        own: F,
    ) -> Result<F::Output, Error> {
        let (likelihood, contexts) = (self.likelihood.clone(), contexts.ok_or(Error::NoContexts(self.method)));
        let vi = ViConfig::new(examples)
            .with_tau_theta(self.tau_theta)
            .with_likelihood(likelihood.clone())
            .with_likelihood_draws(self.likelihood_draws)
            .with_context_batches(self.context_batches)
            .with_penalty_draws(self.penalty_draws);
        let itself = |network: &N| Ok(Ensemble::of(network));
        let draws = |model: &Variational<N>| Ensemble::of_draws(model, self.prediction_draws, seed);
        Ok(match self.method {
            Method::PsMap => {
                let config = PsMapConfig::new(examples).with_tau_theta(self.tau_theta).with_likelihood(likelihood);
                own.fit(network, &config.init()?, itself)
            }
            Method::EbMap => {
                let config = EbMapConfig::new(examples).with_tau_theta(self.tau_theta).with_likelihood(likelihood);
                let objective = config.init_with(self.function_prior(&network, contexts?, seed)?)?;
                own.fit(network, &objective, itself)
            }
            Method::EbVi => {
                let model = Variational::new(network, self.sigma)?;
                let objective = vi.init_eb_vi_with(&model, self.function_prior(model.mean(), contexts?, seed)?)?;
                own.fit(model, &objective, draws)
            }
            Method::FsVi => {
                let model = Variational::new(network, self.sigma)?;
                let objective = vi.init_fs_vi_with(&model, self.function_prior(model.mean(), contexts?, seed)?)?;
                own.fit(model, &objective, draws)
            }
            Method::PsVi => {
                let model = Variational::new(network, self.sigma)?;
                let objective = vi.init_ps_vi(&model)?;
                own.fit(model, &objective, draws)
            }
        })
    }

    fn function_prior<N: Network>(
        &self,
        network: &N,
        contexts: Box<dyn Sampler<Host<N>>>,
        seed: Seed,
    ) -> Result<FunctionPrior<N>, Error> {
        let mut prior = self.prior.init(network, contexts, seed)?;
        if let Some(weights) = &self.output_weights {
            prior = prior.with_output_weights(weights)?;
        }
        Ok(match &self.prior_mean {
            PriorMean::Zero => prior,
            PriorMean::Constants(mean) => prior.with_mean(mean)?,
            PriorMean::InitialNetwork => prior.with_mean_model(network)?,
        })
    }
}

struct ToTheEnd<'a, S: ?Sized> {
    trainer: Trainer<'a>,
    data: &'a S,
    seed: Seed,
}

impl<N: Network, S: Source<Inputs = Host<N>> + ?Sized> Fit<N, S::Targets> for ToTheEnd<'_, S> {
    type Output = Result<Ensemble<N>, Error>;

    fn fit<M: Module, O: Objective<M, Input = N::Input, Targets = S::Targets>>(
        self,
        model: M,
        objective: &O,
        ensemble: impl Fn(&M) -> Result<Ensemble<N>, Error>,
    ) -> Self::Output {
        ensemble(&self.trainer.fit(model, objective, self.data, self.seed)?)
    }
}
