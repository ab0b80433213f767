//! Training one network, by any method, with checkpoints and early stopping.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use burn::module::Module;
use burn::tensor::Tensor;
use fseb_context::{Context, Sampler};
use fseb_data::{Batch, Rows, Seed, Source};
use fseb_models::Weights;
use fseb_objectives::{Categorical, Gaussian, Input, Likelihood, Network, Objective, Sigma};
use fseb_train::{Checkpoint, Ensemble, Fit, Method, MethodConfig, Optimizer, Schedule, TrainConfig};
use serde::Serialize;

use super::session::Session;
use super::stopping::Stopping;
use crate::Result;
use crate::model::outputs;
use crate::task::Task;

/// The least time between two checkpoints of one network.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(2);
/// The networks that stand for a distribution over the weights.
const DRAWS: usize = 4;

pub(super) type Host<N> = <<N as Network>::Input as Input>::Host;

/// How the networks of a team are trained. The optimiser is AdamW, on a one-cycle schedule.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Recipe {
    pub method: Method,
    pub steps: usize,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub tau_theta: f64,
    pub strength: f64,
    pub context_points: usize,
    /// Of the weights, for the variational methods.
    pub sigma: f64,
    /// The fewest steps between two looks at the held-out rows.
    pub pause_steps: usize,
    /// Whether the last weights predict too, beside the best. Alone they have overfitted, but they hold detail that
    /// the best lack, and the mean over the folds takes out much of their noise.
    pub keep_last: bool,
}

impl Recipe {
    pub(super) fn draws(&self) -> usize {
        if self.method.is_variational() { DRAWS } else { 1 }
    }

    /// With the settings that the user gave, for a network that trains on so many rows.
    pub(super) fn overruled(self, config: &super::Config, rows: usize) -> Self {
        Self {
            steps: config.epochs.map_or(self.steps, |epochs| epochs * (rows / self.batch_size).max(1)),
            learning_rate: config.learning_rate.unwrap_or(self.learning_rate),
            strength: config.strength.unwrap_or(self.strength),
            ..self
        }
    }
}

type Read<'a, X> = dyn Fn(&[usize], Seed) -> Result<Batch<X, Vec<f32>>, fseb_data::Error> + Sync + 'a;

/// Examples whose targets are class indices or standardised values.
pub(super) struct Examples<'a, X> {
    pub count: usize,
    pub read: Box<Read<'a, X>>,
}

impl<X: Rows> Source for Examples<'_, X> {
    type Inputs = X;
    type Targets = Vec<f32>;

    fn examples(&self) -> usize {
        self.count
    }

    fn batch(&self, rows: &[usize], seed: Seed) -> Result<Batch<X, Vec<f32>>, fseb_data::Error> {
        (self.read)(rows, seed)
    }
}

/// A closure as a sampler.
pub(super) struct Drawn<F>(pub F);

impl<X: Rows, F: Fn(usize, Seed) -> Result<X, fseb_context::Error> + Send + Sync> Sampler<X> for Drawn<F> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<X>, fseb_context::Error> {
        self.0(count, seed).map(Context::new)
    }
}

/// What one network is trained on.
pub(super) struct Lesson<'a, N: Network> {
    /// With its first weights.
    pub network: N,
    pub training: Examples<'a, Host<N>>,
    pub held_out: Examples<'a, Host<N>>,
    /// The part of each held-out example.
    pub parts: Vec<usize>,
    pub contexts: Box<dyn Sampler<Host<N>>>,
}

/// Where and how it is trained.
pub(super) struct Seat<'a> {
    pub session: &'a Session<'a>,
    /// That of its checkpoint.
    pub name: String,
    pub task: &'a Task,
    pub recipe: &'a Recipe,
    pub seed: Seed,
    pub threads: NonZeroUsize,
    /// Told the share that is done. It fails if training is to stop.
    pub progress: &'a (dyn Fn(f64) -> Result<()> + Sync),
}

#[derive(Debug, Clone, Copy)]
struct OfTask {
    regress: bool,
}

impl Likelihood for OfTask {
    type Targets = Vec<f32>;

    fn nll(&self, outputs: Tensor<2>, targets: &Vec<f32>) -> Result<Tensor<1>, fseb_objectives::Error> {
        match self.regress {
            true => {
                Gaussian::learned_with_beta(0.5)?.nll(outputs, &ndarray::arr1(targets).insert_axis(ndarray::Axis(1)))
            }
            false => Categorical.nll(outputs, &targets.iter().map(|&class| class as usize).collect()),
        }
    }
}

impl Seat<'_> {
    /// The best weights, and then the last if the recipe keeps them.
    pub(super) fn train<N: Network>(&self, lesson: Lesson<N>) -> Result<Vec<Stopping>> {
        let (Lesson { network, training, held_out, parts, contexts }, recipe) = (lesson, self.recipe);
        let mut config =
            MethodConfig::new(recipe.method, OfTask { regress: matches!(self.task, Task::Regress { .. }) });
        config.tau_theta = if recipe.method == Method::PsVi { recipe.tau_theta.max(0.1) } else { recipe.tau_theta };
        config.prior = config.prior.with_strength(recipe.strength).with_context_points(recipe.context_points);
        // A learned σ needs a long run and a prior that fits the network. Early stopping gives it neither.
        config.sigma = Sigma::Fixed(recipe.sigma);
        config.prediction_draws = DRAWS;
        let own = StoppingEarly { seat: self, training: &training, held_out: &held_out, parts: &parts };
        config.fit_with(network, Some(contexts), training.count, self.seed, own)?
    }

    /// The outputs of each network, and the targets.
    fn predict<N: Network>(
        &self,
        networks: &[N],
        examples: &Examples<Host<N>>,
    ) -> Result<(Vec<ndarray::Array2<f32>>, Vec<f32>)> {
        let (mut found, mut targets) =
            (vec![ndarray::Array2::zeros((0, self.task.outputs())); networks.len()], Vec::new());
        for (index, rows) in Vec::from_iter(0..examples.count).chunks(2 * self.recipe.batch_size).enumerate() {
            let batch = examples.batch(rows, self.seed.fork("held out", index))?;
            for (network, found) in networks.iter().zip(&mut found) {
                *found = std::mem::take(found).chain_rows(outputs(network, &batch.inputs)?)?;
            }
            targets.extend(batch.targets);
        }
        Ok((found, targets))
    }
}

/// The loop of a [`Seat`], which pauses to look at the held-out examples and to write checkpoints.
struct StoppingEarly<'a, X> {
    seat: &'a Seat<'a>,
    training: &'a Examples<'a, X>,
    held_out: &'a Examples<'a, X>,
    parts: &'a [usize],
}

impl<N: Network> Fit<N, Vec<f32>> for StoppingEarly<'_, Host<N>> {
    type Output = Result<Vec<Stopping>>;

    fn fit<M: Module, O: Objective<M, Input = N::Input, Targets = Vec<f32>>>(
        self,
        model: M,
        objective: &O,
        ensemble: impl Fn(&M) -> Result<Ensemble<N>, fseb_train::Error>,
    ) -> Self::Output {
        let Self { seat, training, held_out, parts } = self;
        let (Seat { session, recipe, progress, .. }, losses) = (seat, Mutex::new(0.0));
        let losses = || losses.lock().unwrap_or_else(PoisonError::into_inner);
        let config = TrainConfig::new(usize::MAX, Optimizer::adamw_with(recipe.weight_decay), recipe.learning_rate)
            .with_batch_size(recipe.batch_size)
            .with_max_steps(recipe.steps)
            .with_schedule(Schedule::one_cycle(0.05))
            .with_max_gradient_norm(1.0);
        let trainer = config.init()?.with_threads(seat.threads).with_cluster(session.cluster).with_observer(|now| {
            *losses() += now.loss;
            if progress(now.step as f64 / now.steps as f64).is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        let (mut run, mut stopping) =
            (trainer.start(model, objective, training, seat.seed)?, Stopping::new(held_out.count, seat.task));
        let restore = |bytes: &[u8]| {
            Checkpoint::from_bytes(bytes).map_err(Into::into).and_then(|saved| Ok((stopping.restored(&saved)?, saved)))
        };
        if let Some((restored, checkpoint)) = session.load(&seat.name, restore)? {
            (stopping, run) = (restored, run.resume(&checkpoint)?);
        }

        let look = |stopping: &mut Stopping, model: &M, step, loss| -> Result<()> {
            let networks = ensemble(model)?.networks().collect::<Result<Vec<_>, _>>()?;
            let (found, targets) = seat.predict(&networks, held_out)?;
            let held: Vec<_> = targets.into_iter().zip(parts.iter().copied()).collect();
            if stopping.observe(seat.task, &found, &held, step, loss) {
                for (draw, network) in networks.iter().enumerate() {
                    stopping.weights.insert_all(&format!("{draw}."), Weights::of(network)?);
                }
            }
            Ok(())
        };
        let is_over = |stopping: &Stopping, step| step == recipe.steps || stopping.record.is_stale(step);
        let mut due = Instant::now() + CHECKPOINT_EVERY;
        // Machines of different kinds may round differently, so one decides for all.
        while !session.cluster.agree(is_over(&stopping, run.step()))? {
            // Often at first, since a network can overfit a small table within a hundred steps.
            let (before, stride) = (run.step(), (run.step() / 6).min(recipe.steps / 25).max(recipe.pause_steps));
            run = run.advance(stride)?;
            progress(run.step() as f64 / recipe.steps as f64)?;
            let loss = std::mem::take(&mut *losses()) / (run.step() - before) as f64;
            look(&mut stopping, run.model(), run.step(), loss)?;
            let now = Instant::now();
            if now >= due || is_over(&stopping, run.step()) {
                session.store.save(&seat.name, || {
                    let mut checkpoint = run.checkpoint()?;
                    stopping.attach_to(&mut checkpoint)?;
                    Ok(checkpoint.to_bytes()?)
                })?;
                due = Instant::now() + CHECKPOINT_EVERY.max(20 * now.elapsed());
            }
        }
        let mut kept = vec![stopping];
        if recipe.keep_last {
            let mut last = Stopping::new(held_out.count, seat.task);
            look(&mut last, run.model(), run.step(), 0.0)?;
            kept.push(last);
        }
        progress(1.0).map(|()| kept)
    }
}
