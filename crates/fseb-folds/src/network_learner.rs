//! The learner that trains a network on each fold, by any method.

use std::marker::PhantomData;

use fseb_decide::{AnyTask, Distributions};
use fseb_error::{Error, Result};
use fseb_models::Weights;
use fseb_predict::{Ensemble, EnsembleSpec, FromSpec, HostInput, Purpose};
use fseb_prepare::{FOLDS, Split, SplitPlan};

use crate::data::FoldData;
use crate::early_stopping::{EarlyStopping, History};
use crate::fold_ensemble::FoldEnsemble;
use crate::learner::{FoldJob, FoldSchedule, FoldTrainer, Learner};
use crate::member::MemberTrainer;
use crate::predecessor::Succession;
use crate::recipe::Recipe;
use crate::results::{Fold, FoldResults};

/// Makes the data for the member that trains on one split.
type DataOfSplit<'a, X> = dyn Fn(&Split) -> Result<FoldData<'a, X>> + Sync + 'a;

/// An ensemble to train, whose networks take batches of the type `X`.
pub struct NetworkLearner<'a, X> {
    /// This names the checkpoints and keys the seeds. Another key gives another model, and loses unfinished trainings.
    pub key: &'a str,
    /// The ensemble as it is to be saved. Training fills in its draws and temperatures.
    pub spec: EnsembleSpec,
    /// What the networks predict.
    pub task: AnyTask,
    /// How each network is trained.
    pub recipe: Recipe,
    /// Each held-out row is held out by this many members.
    pub rounds: usize,
    /// Whether the members of the second, fourth and later even rounds keep their last weights, and not their best.
    pub finishes_every_other_round: bool,
    /// Whether a network is too small to keep several threads busy, so that several should train at once.
    pub is_small: bool,
    /// The weights that the members begin with.
    pub start: Start<'a>,
    /// This makes the data of each split.
    pub data: Box<DataOfSplit<'a, X>>,
}

/// The weights that the members begin with.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// Each draws its own.
    Random,
    /// All have these.
    Shared(&'a Weights),
    /// Each has those of the older member in its place, whose outputs are also the mean of its prior.
    Predecessors(&'a [Weights]),
}

impl Start<'_> {
    /// The rounds in which each older member gets one successor. Without any, there are the `usual` ones.
    pub fn rounds(self, usual: usize, plan: &SplitPlan) -> usize {
        if let Self::Predecessors(members) = self { Succession::rounds(members.len(), plan) } else { usual }
    }
}

/// A [`NetworkLearner`], with the type of its networks.
struct Typed<'a, 'data, N: FromSpec>(&'a NetworkLearner<'data, HostInput<N>>, PhantomData<fn() -> N>);

/// The draws of one member, at the step that did best.
struct Member<N> {
    draws: Vec<N>,
    history: History,
    predictions: Distributions,
}

impl<X> NetworkLearner<'_, X> {
    /// Trains the ensemble, and reports its progress under the name `stage`.
    pub fn train<N>(&self, stage: &str, trainer: &FoldTrainer) -> Result<FoldEnsemble<N>>
    where
        N: FromSpec<Input: fseb_network::Input<Host = X>>,
    {
        let mut spec = EnsembleSpec { draws: self.recipe.draws(), temperatures: Vec::new(), ..self.spec.clone() };
        let mut members = Vec::new();
        let mut folds = Vec::new();
        for (split, Member { draws, history, predictions }) in trainer.fit(stage, &Typed::<N>(self, PhantomData))? {
            members.push(draws);
            spec.temperatures.push(history.temperature());
            folds.push(Fold { split, history: Some(history), predictions });
        }

        let results = FoldResults {
            name: spec.name.clone(),
            recipe: serde_json::to_value(self.recipe)?,
            task: self.task.clone(),
            adds_disagreement: spec.adds_disagreement,
            rounds: self.rounds,
            folds,
        };
        Ok(FoldEnsemble { ensemble: Ensemble { spec, members }, results, batch_size: self.recipe.batch_size })
    }
}

impl<N: FromSpec> Learner for Typed<'_, '_, N> {
    type Fitted = Member<N>;

    fn schedule(&self) -> FoldSchedule<'_> {
        FoldSchedule { key: self.0.key, rounds: self.0.rounds, is_small: self.0.is_small }
    }

    fn fit(&self, fold: &FoldJob) -> Result<Member<N>> {
        let NetworkLearner { key, spec, task, recipe, .. } = self.0;
        let &FoldJob { trainer, number, split, seed, threads, progress } = fold;
        let mut network = N::from_spec(&spec.network, seed, trainer.device)?;
        let weights = match self.0.start {
            Start::Random => None,
            Start::Shared(weights) => Some(weights),
            Start::Predecessors(members) => members.get(number % members.len()),
        };
        if let Some(weights) = weights {
            network = weights.load_into(network).map_err(Error::other)?;
        }

        let member = MemberTrainer {
            task,
            recipe,
            plan: trainer.plan,
            // A row is no less familiar for counting little.
            is_weighted: trainer.plan.is_weighted() && spec.purpose == Purpose::Predictor,
            succession: trainer.succession.filter(|_| matches!(self.0.start, Start::Predecessors(_))),
            stops_early: !self.0.finishes_every_other_round || (number / FOLDS).is_multiple_of(2),
            seed,
            threads,
            checkpoints: trainer.checkpoints,
            checkpoint_name: format!("{key}-{number}"),
            progress,
        };
        let EarlyStopping { history, weights, predictions } = member.train(network, (self.0.data)(split)?)?;

        let device = trainer.device.clone().without_autodiff();
        let load_draw = |draw| N::with_weights(&spec.network, &weights.under(&format!("{draw}.")), &device);
        Ok(Member { draws: (0..recipe.draws()).map(load_draw).collect::<Result<_>>()?, history, predictions })
    }
}
