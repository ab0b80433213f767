//! One row of a recipe with one seed, and training within it.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use burn::tensor::Device;
use fseb_context::Sampler;
use fseb_data::{Seed, Source};
use fseb_datasets::Store;
use fseb_metrics::Predictions;
use fseb_objectives::{Input, Likelihood, Network};
use fseb_train::{Cluster, Ensemble, Fit, MethodConfig};
use ndarray::{Array3, Axis};

use crate::folder::Folder;
use crate::method::Method;
use crate::outlier_exposure::OutlierExposure;
use crate::progress::Bar;
use crate::results::Scores;
use crate::resume::{Cost, Resumable};
use crate::settings::Settings;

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

pub(crate) struct Run<'a, S> {
    pub settings: &'a Settings<S>,
    pub seed: Seed,
    pub device: &'a Device,
    pub cluster: &'a dyn Cluster,
    pub store: &'a Store,
    pub bar: &'a Bar,
    /// Its own, for logits and the model. Only rank 0 has this and the next.
    pub folder: Option<&'a Folder>,
    /// Where it keeps checkpoints until it has finished, and how often it writes them.
    pub checkpoints: Option<(&'a Folder, Duration)>,
    /// Tells the checkpoints of its data sets and splits apart.
    pub part: &'a str,
    /// Of each training; all, if not given.
    pub threads: Option<NonZeroUsize>,
}

/// What training gave, and what it took.
pub(crate) struct Fitted<N: Network> {
    pub ensemble: Ensemble<N>,
    examples: usize,
    cost: Cost,
}

impl<S> Run<'_, S> {
    pub(crate) fn fit<N: Network, L: Likelihood>(&self, problem: &Problem<N, L>) -> Result<Fitted<N>> {
        let (Settings { method, ensemble, train, prior, posterior, .. }, bar) = (self.settings, self.bar);
        let (mut cost, mut member) = (Cost::default(), 0);
        let ensemble = Ensemble::fit(ensemble.get(), self.seed, |seed| {
            member += 1;
            let trainer = train.init()?;
            let trainer = match self.threads {
                Some(threads) => trainer.with_threads(threads),
                None => trainer,
            };
            let name = format!("{}member-{member}.safetensors", self.part);
            let (network, data, likelihood) = ((problem.model)(seed)?, problem.data, problem.likelihood.clone());
            let (cluster, checkpoints, examples) = (self.cluster, self.checkpoints, data.examples());
            let training = Resumable { trainer, data, seed, cluster, bar, checkpoints, name, cost: &mut cost };
            let Method::Library(method) = *method else {
                let objective = OutlierExposure::<N, L> {
                    likelihood,
                    contexts: (problem.contexts)()?,
                    points: prior.config().context_points,
                    weight: prior.strength.unwrap_or(0.5),
                    l2: prior.tau_theta / examples as f64,
                    device: self.device.clone(),
                };
                return training.fit(network, &objective, |network: &N| Ok(Ensemble::of(network)));
            };
            let mut config = posterior.over(MethodConfig::new(method, likelihood));
            (config.tau_theta, config.prior) = (prior.tau_theta, prior.config());
            let contexts = method.has_contexts().then(problem.contexts).transpose()?;
            config.fit_with(network, contexts, examples, seed, training)?
        })?;
        // Trainings that run side by side share the process's clock.
        cost.cpu_seconds = cost.cpu_seconds.filter(|_| self.threads.is_none());
        Ok(Fitted { ensemble, examples: problem.data.examples(), cost })
    }
}

/// What a classifier says of some inputs.
pub(crate) struct Classified {
    /// `[draws, rows, classes]`.
    logits: Array3<f32>,
    pub predictions: Predictions,
}

impl Classified {
    pub(crate) fn new(logits: Array3<f32>) -> Result<Self> {
        Ok(Self { predictions: Predictions::from_draws(logits.view())?, logits })
    }

    /// Writes the logits as `fseb score` reads them. Those of several draws are the logarithms of their mean
    /// probabilities.
    pub(crate) fn save(&self, path: &Path, labels: Option<&[usize]>) -> Result<()> {
        let logits = match self.logits.len_of(Axis(0)) {
            1 => self.logits.index_axis(Axis(0), 0).to_owned(),
            _ => self.predictions.probabilities().mapv(|p| p.max(f64::MIN_POSITIVE).ln() as f32),
        };
        let write = || {
            let mut writer = csv::Writer::from_path(path)?;
            let names = (0..logits.ncols()).map(|class| format!("logit_{class}"));
            writer.write_record(labels.map(|_| "label".into()).into_iter().chain(names))?;
            for (row, logits) in logits.outer_iter().enumerate() {
                let label = labels.map(|labels| labels[row].to_string());
                writer.write_record(label.into_iter().chain(logits.iter().map(f32::to_string)))?;
            }
            writer.flush()
        };
        anyhow::Context::with_context(write(), || format!("cannot write {}", path.display()))
    }
}

impl<N: Network> Fitted<N> {
    pub(crate) fn classify(&self, inputs: &Host<N>) -> Result<Classified> {
        Classified::new(self.ensemble.predict(inputs)?)
    }

    /// `scores`, and what training took.
    pub(crate) fn with_cost(&self, mut scores: Scores) -> Scores {
        scores.insert("train_n".into(), self.examples.into());
        scores.insert("train_seconds".into(), self.cost.seconds.into());
        scores.extend(self.cost.cpu_seconds.map(|seconds| ("train_cpu_seconds".into(), seconds.into())));
        scores
    }
}
