//! One module for each experiment.

mod digits;
mod fashion_mnist;
mod two_moons;

use std::time::Instant;

use anyhow::Result;
use burn::tensor::Device;
use fseb_context::Sampler;
use fseb_data::{Seed, Source};
use fseb_datasets::Store;
use fseb_metrics::Predictions;
use fseb_objectives::{Likelihood, Network};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use digits::Digits;
pub(crate) use fashion_mnist::FashionMnist;
pub(crate) use two_moons::TwoMoons;

use crate::method::{Host, Problem};
use crate::output::Captioned;
use crate::progress;
use crate::results::{Column, Scores};
use crate::settings::Settings;

/// An experiment. The type itself is the `[setup]` of its recipe.
pub(crate) trait Experiment: Serialize + DeserializeOwned + 'static {
    const NAME: &str;
    /// The first paragraph of its report.
    const ABOUT: &str;
    const RECIPE: &str;
    const COLUMNS: &[Column];
    /// What a run keeps for the figures.
    type Plot;

    fn run(run: &Run<Self>) -> Result<(Scores, Self::Plot)>;

    /// From the first seed of each row, with the row's name.
    fn figures(runs: &[(String, Self::Plot)]) -> Vec<Captioned>;
}

/// One row of a recipe with one seed.
pub(crate) struct Run<'a, E> {
    pub settings: &'a Settings<E>,
    pub seed: Seed,
    pub device: &'a Device,
    pub store: &'a Store,
    pub label: &'a str,
}

/// A trained network.
struct Fitted<N> {
    model: N,
    examples: usize,
    seconds: f64,
}

impl<E> Run<'_, E> {
    fn fit<N, L, S, C>(&self, problem: Problem<N, L, S, impl FnOnce() -> Result<C>>) -> Result<Fitted<N>>
    where
        N: Network,
        L: Likelihood,
        S: Source<Inputs = Host<N>, Targets = L::Targets>,
        C: Sampler<Host<N>> + 'static,
    {
        let (Settings { method, train, prior, .. }, examples, start) =
            (self.settings, problem.data.examples(), Instant::now());
        let model =
            method.fit(problem, prior, train.init()?.with_observer(progress::training(self.label)), self.seed)?;
        Ok(Fitted { model, examples, seconds: start.elapsed().as_secs_f64() })
    }
}

impl<N: Network> Fitted<N> {
    fn classify(&self, inputs: &Host<N>) -> Result<Predictions> {
        Ok(Predictions::from_logits(fseb_train::predict(&self.model, inputs)?.view())?)
    }

    /// `scores`, and what training took.
    fn with_cost(&self, mut scores: Scores) -> Scores {
        scores.insert("train_n".into(), self.examples.into());
        scores.insert("train_seconds".into(), self.seconds.into());
        scores
    }
}
