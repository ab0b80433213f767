//! One row of a recipe with one seed, and training within it.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use burn::tensor::Device;
use fseb_baselines::McDropout;
use fseb_context::Sampler;
use fseb_data::{Seed, Source};
use fseb_datasets::Store;
use fseb_objectives::{FeatureScale, Input, Likelihood, Network};
use fseb_train::{Cluster, Ensemble, Fit, MethodConfig};

use crate::contexts::{Boxed, Host};
use crate::cost::Cost;
use crate::folder::Folder;
use crate::method::Method;
use crate::outlier_exposure::OutlierExposure;
use crate::progress::Bar;
use crate::results::Scores;
use crate::resume::Resumable;
use crate::settings::Settings;
use crate::table::Column;

pub(crate) const AUTOMATIC_SCALE: Column = Column::number("automatic_scale", "Automatic s", 4);
pub(crate) const KERNEL_TRACE: Column = Column::number("kernel_trace", "tr(K⁻¹)/M", 2);
/// The trace of the kernel is the mean over this many batches.
const TRACED_BATCHES: usize = 3;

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
    pub cost: Cost,
    /// The number of examples, and what the method found of its own settings.
    pub facts: Scores,
}

impl<S> Run<'_, S> {
    pub(crate) fn fit<N: Network, L: Likelihood>(&self, problem: &Problem<N, L>) -> Result<Fitted<N>> {
        let (mut cost, mut member) = (Cost::default(), 0);
        let mut facts = Scores::from_iter([("train_n".into(), problem.data.examples().into())]);
        let contexts: Option<Arc<dyn Sampler<_>>> =
            self.settings.method.has_contexts().then(problem.contexts).transpose()?.map(Arc::from);
        if let (Method::Library(_), Some(contexts)) = (self.settings.method, &contexts) {
            facts.extend(self.describe_kernel(problem, contexts.clone())?);
        }
        let ensemble = Ensemble::fit(self.settings.ensemble.get(), self.seed, |seed| {
            member += 1;
            let trainer = self.settings.train.init()?;
            let training = Resumable {
                trainer: self.threads.into_iter().fold(trainer, |trainer, threads| trainer.with_threads(threads)),
                data: problem.data,
                seed,
                cluster: self.cluster,
                bar: self.bar,
                checkpoints: self.checkpoints,
                name: format!("{}member-{member}.safetensors", self.part),
                cost: &mut cost,
            };
            self.fit_member(problem, contexts.clone().map(|shared| Box::new(shared) as Boxed<_>), training)
        })?;
        // Trainings that run side by side share the process's clock.
        cost.cpu_seconds = cost.cpu_seconds.filter(|_| self.threads.is_none());
        Ok(Fitted { ensemble, cost, facts })
    }

    fn fit_member<N: Network, L: Likelihood>(
        &self,
        problem: &Problem<N, L>,
        contexts: Option<Boxed<Host<N>>>,
        training: Resumable<impl Source<Inputs = Host<N>, Targets = L::Targets> + ?Sized>,
    ) -> Result<Ensemble<N>> {
        let Settings { method, prior, posterior, rival, .. } = self.settings;
        let (seed, examples, likelihood) = (training.seed, problem.data.examples(), problem.likelihood.clone());
        let network = (problem.model)(seed)?;
        let l2 = prior.tau_theta / examples as f64;
        let method = match *method {
            Method::Library(method) => method,
            Method::PostHoc(_) => fseb_train::Method::PsMap,
            Method::McDropout => {
                let dropout = McDropout::new(&network, likelihood, rival.dropout())?.with_l2(l2);
                return training.fit(network, &dropout, |network: &N| dropout.ensemble(network, rival.draws(), seed));
            }
            Method::OutlierExposure => {
                let objective = OutlierExposure::<N, L> {
                    likelihood,
                    contexts: contexts.map_or_else(problem.contexts, Ok)?,
                    points: prior.config().context_points,
                    weight: prior.strength.unwrap_or(0.5),
                    l2,
                    device: self.device.clone(),
                };
                return training.fit(network, &objective, |network: &N| Ok(Ensemble::of(network)));
            }
        };
        let mut config = posterior.over(MethodConfig::new(method, likelihood));
        (config.tau_theta, config.prior) = (prior.tau_theta, prior.config());
        config.fit_with(network, contexts, examples, seed, training)?
    }

    /// The automatic scale of the first network's prior, and how near the kernel that it trains with is to the identity.
    fn describe_kernel<N: Network, L: Likelihood>(
        &self,
        problem: &Problem<N, L>,
        contexts: Arc<dyn Sampler<Host<N>>>,
    ) -> Result<Scores> {
        let mut config = self.settings.prior.config();
        let given = std::mem::replace(&mut config.feature_scale, FeatureScale::Auto);
        let mut prior = config.init(&(problem.model)(self.seed)?, contexts, self.seed)?;
        let automatic = prior.feature_scale();
        if let FeatureScale::Fixed(scale) = given {
            prior = prior.with_feature_scale(scale)?;
        }

        let (examples, mut sum) = (problem.data.examples(), 0.0);
        for batch in 0..TRACED_BATCHES {
            let seed = self.seed.fork("trace", batch);
            let size = self.settings.train.batch_size.min(examples);
            let rows = rand::seq::index::sample(&mut seed.stream("rows"), examples, size).into_vec();
            sum +=
                prior.mean_precision(N::Input::upload(&problem.data.batch(&rows, seed)?.inputs, self.device), seed)?;
        }
        let found = [(AUTOMATIC_SCALE, automatic), (KERNEL_TRACE, sum / TRACED_BATCHES as f64)];
        Ok(found.into_iter().map(|(column, value)| (column.key.into(), value.into())).collect())
    }
}

impl<N: Network> Fitted<N> {
    /// `scores`, and what training took and found.
    pub(crate) fn with_facts(&self, mut scores: Scores) -> Scores {
        scores.extend(self.facts.clone());
        self.cost.add_to(&mut scores, "train");
        scores
    }
}
