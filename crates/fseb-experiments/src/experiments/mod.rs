//! One module for each experiment.

mod digits;
mod fashion_mnist;
mod regression_1d;
mod two_moons;
mod uci;

use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::Result;
use burn::tensor::Device;
use fseb_data::Seed;
use fseb_datasets::Store;
use fseb_metrics::Predictions;
use fseb_objectives::{Likelihood, Network};
use fseb_train::Ensemble;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use digits::Digits;
pub(crate) use fashion_mnist::FashionMnist;
pub(crate) use regression_1d::Regression1d;
pub(crate) use two_moons::TwoMoons;
pub(crate) use uci::Uci;

use crate::contexts::TableContexts;
use crate::method::{Host, Problem};
use crate::output::Captioned;
use crate::progress::Bar;
use crate::results::{Column, Scores};
use crate::settings::Settings;

/// An experiment. The type itself is the `[setup]` of its recipe.
pub(crate) trait Experiment: Serialize + DeserializeOwned + 'static {
    const NAME: &str;
    /// The first paragraph of its report.
    const ABOUT: &str;
    const RECIPE: &str;
    const COLUMNS: &[Column];
    /// The samplers that its recipes can name.
    const CONTEXTS: &[&str] = TableContexts::NAMES;
    /// What a run keeps for the figures.
    type Plot;

    /// The scores of each data set and split.
    fn run(run: &Run<Self>) -> Result<(Vec<Scores>, Self::Plot)>;

    /// From the first seed of each row, with the row's name.
    fn figures(runs: &[(String, Self::Plot)]) -> Vec<Captioned>;
}

/// One row of a recipe with one seed.
pub(crate) struct Run<'a, E> {
    pub settings: &'a Settings<E>,
    pub seed: Seed,
    pub device: &'a Device,
    pub store: &'a Store,
    pub bar: &'a Bar,
    /// Of each training; all, if not given.
    pub threads: Option<NonZeroUsize>,
}

/// What training gave, and what it took.
pub(crate) struct Fitted<N: Network> {
    pub ensemble: Ensemble<N>,
    examples: usize,
    seconds: f64,
}

impl<E> Run<'_, E> {
    pub(crate) fn fit<N: Network, L: Likelihood>(&self, problem: &Problem<N, L>) -> Result<Fitted<N>> {
        let (Settings { method, ensemble, train, prior, posterior, .. }, bar, start) =
            (self.settings, self.bar, Instant::now());
        let ensemble = Ensemble::fit(ensemble.get(), self.seed, |seed| {
            let trainer = train.init()?.with_observer(|progress| bar.observe(progress));
            let trainer = match self.threads {
                Some(threads) => trainer.with_threads(threads),
                None => trainer,
            };
            method.fit(problem, (prior, posterior), trainer, seed)
        })?;
        Ok(Fitted { ensemble, examples: problem.data.examples(), seconds: start.elapsed().as_secs_f64() })
    }
}

impl<N: Network> Fitted<N> {
    fn classify(&self, inputs: &Host<N>) -> Result<Predictions> {
        Ok(Predictions::from_draws(self.ensemble.predict(inputs)?.view())?)
    }

    /// `scores`, and what training took.
    fn with_cost(&self, mut scores: Scores) -> Scores {
        scores.insert("train_n".into(), self.examples.into());
        scores.insert("train_seconds".into(), self.seconds.into());
        scores
    }
}
