//! Training one member of an ensemble, by any method, with checkpoints and early stopping.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use burn::module::Module;
use fseb_data::{Rows, Seed, Source};
use fseb_decide::{AnyTask, Target};
use fseb_error::{Error, Result};
use fseb_models::Weights;
use fseb_objectives::{Network, Objective, Sigma};
use fseb_predict::{HostInput, outputs};
use fseb_prepare::SplitPlan;
use fseb_train::{Checkpoint, Ensemble, Fit, Method, MethodConfig, Optimizer, PriorMean, Schedule, TrainConfig};
use ndarray::Array2;

use crate::checkpoints::shared::Checkpoints;
use crate::data::{Examples, FoldData};
use crate::early_stopping::{EarlyStopping, Evaluation};
use crate::likelihood::TaskLikelihood;
use crate::predecessor::Succession;
use crate::recipe::{Recipe, VARIATIONAL_DRAWS};
use crate::weight_average::WeightAverage;

/// At least this much time passes between two checkpoints of one network.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) struct MemberTrainer<'a> {
    pub task: &'a AnyTask,
    pub recipe: &'a Recipe,
    pub plan: &'a SplitPlan,
    /// Whether the rows count by the weights of the plan.
    pub is_weighted: bool,
    /// This is set if the network begins as an older one, which is then the mean of its prior.
    pub succession: Option<&'a Succession<'a>>,
    /// If not, the network is evaluated only at its last step.
    pub stops_early: bool,
    pub seed: Seed,
    pub threads: NonZeroUsize,
    pub checkpoints: &'a Checkpoints<'a>,
    /// The name under which this member's checkpoint is saved.
    pub checkpoint_name: String,
    /// This is told the share of the steps that are done. It fails if training is to stop.
    pub progress: &'a (dyn Fn(f64) -> Result<()> + Sync),
}

impl MemberTrainer<'_> {
    /// Trains `network`. The result holds its best weights.
    pub(crate) fn train<N: Network>(&self, network: N, data: FoldData<HostInput<N>>) -> Result<EarlyStopping> {
        let FoldData { training, held_out, contexts } = data;
        let scoring_parts = held_out.rows.iter().map(|&row| self.plan.scoring_parts[row]).collect();
        let weight = |row: usize| if self.is_weighted { self.plan.weight(row) } else { 1.0 };
        let weights =
            held_out.rows.iter().map(|&row| if self.plan.is_outlier(row) { 0.0 } else { weight(row) }).collect();
        let training = if self.is_weighted { training.drawn_by(weight)? } else { training };
        let examples = training.examples();
        let training_loop = TrainingLoop { member: self, training, held_out, scoring_parts, weights };
        self.method_config().fit_with(network, contexts, examples, self.seed, training_loop).map_err(Error::other)?
    }

    fn method_config(&self) -> MethodConfig<TaskLikelihood> {
        let recipe = self.recipe;
        let mut config = MethodConfig::new(recipe.method, TaskLikelihood::of(self.task));
        // The KL divergence of ps-vi needs a proper prior over the weights.
        config.tau_theta = if recipe.method == Method::PsVi { recipe.tau_theta.max(0.1) } else { recipe.tau_theta };
        config.prior = config.prior.with_strength(recipe.strength).with_context_points(recipe.context_points);
        if recipe.training_weight > 0.0 {
            config.prior = config.prior.with_training_weight(recipe.training_weight);
            config.prior = config.prior.with_training_sample(recipe.context_points);
        }
        config.prior_mean = match self.task.prior_mean() {
            _ if self.succession.is_some() => PriorMean::InitialNetwork,
            mean => mean.map_or(PriorMean::Zero, PriorMean::Constants),
        };
        config.output_weights = self.succession.map(|succession| succession.output_weights(recipe.strength));
        // A learned σ needs a long run and a prior that fits the network. Early stopping gives it neither.
        config.sigma = Sigma::Fixed(recipe.sigma);
        config.prediction_draws = VARIATIONAL_DRAWS;
        config
    }

    fn train_config(&self) -> TrainConfig {
        let recipe = self.recipe;
        let config =
            TrainConfig::new(usize::MAX, Optimizer::AdamW { weight_decay: recipe.weight_decay }, recipe.learning_rate)
                .with_batch_size(recipe.batch_size)
                .with_max_steps(recipe.steps)
                .with_schedule(Schedule::one_cycle(0.05));
        if recipe.clips_gradients { config.with_max_gradient_norm(1.0) } else { config }
    }

    /// The number of steps until the next evaluation. They come often at first, since a network can overfit a small
    /// table within a hundred steps.
    fn steps_to_next_evaluation(&self, step: usize) -> usize {
        if !self.stops_early {
            return self.recipe.steps;
        }
        (step / 6).min(self.recipe.steps / 25).max(self.recipe.pause_steps)
    }
}

/// The loop of one member, which pauses to evaluate it on the held-out examples and to write checkpoints.
struct TrainingLoop<'a, 'data, X> {
    member: &'a MemberTrainer<'a>,
    training: Examples<'data, X>,
    held_out: Examples<'data, X>,
    /// The scoring part of each held-out example.
    scoring_parts: Vec<usize>,
    weights: Vec<f64>,
}

impl<N: Network> Fit<N, Vec<Target>> for TrainingLoop<'_, '_, HostInput<N>> {
    type Output = Result<EarlyStopping>;

    fn fit<M: Module, O: Objective<M, Input = N::Input, Targets = Vec<Target>>>(
        self,
        model: M,
        objective: &O,
        draws_of: impl Fn(&M) -> Result<Ensemble<N>, fseb_train::Error>,
    ) -> Self::Output {
        let MemberTrainer { task, recipe, checkpoints, checkpoint_name, progress, .. } = self.member;
        let cluster = checkpoints.cluster;
        let loss_sum = Mutex::new(0.0);
        let loss_since_evaluation = || loss_sum.lock().unwrap_or_else(PoisonError::into_inner);
        let trainer = self
            .member
            .train_config()
            .init()
            .map_err(Error::other)?
            .with_threads(self.member.threads)
            .with_cluster(cluster);
        let trainer = trainer.with_observer(|now| {
            *loss_since_evaluation() += now.loss;
            match progress(now.step as f64 / now.steps as f64) {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        });

        let mut run = trainer.start(model, objective, &self.training, self.member.seed).map_err(Error::other)?;
        let mut best = EarlyStopping::new(self.held_out.examples(), task);
        let mut average = recipe.averages_weights.then(WeightAverage::default);
        let parse_checkpoint = |bytes: &[u8]| {
            let checkpoint = Checkpoint::from_bytes(bytes).map_err(Error::other)?;
            let average = recipe.averages_weights.then(|| WeightAverage::restored_from(&checkpoint)).transpose()?;
            Ok((best.restored_from(&checkpoint)?, average, checkpoint))
        };
        if let Some((restored, restored_average, checkpoint)) = checkpoints.load(checkpoint_name, parse_checkpoint)? {
            best = restored;
            average = restored_average;
            run = run.resume(&checkpoint).map_err(Error::other)?;
        }

        let is_over = |best: &EarlyStopping, step| step == recipe.steps || best.history.is_stale(step, recipe.patience);
        let mut next_checkpoint = Instant::now() + CHECKPOINT_INTERVAL;
        // Machines of different kinds may round differently, so one decides for all.
        while !cluster.agree(is_over(&best, run.step())).map_err(Error::other)? {
            let first_step = run.step();
            let last_step = recipe.steps.min(first_step + self.member.steps_to_next_evaluation(first_step));
            while run.step() < last_step {
                let until_update =
                    average.as_ref().map_or(usize::MAX, |_| WeightAverage::steps_to_next_update(run.step()));
                let steps = until_update.min(last_step - run.step());
                run = run.advance(steps).map_err(Error::other)?;
                progress(run.step() as f64 / recipe.steps as f64)?;
                if let Some(average) = &mut average {
                    average.update(run.model(), run.step(), steps)?;
                }
            }
            let training_loss = std::mem::take(&mut *loss_since_evaluation()) / (run.step() - first_step) as f64;
            let averaged = average.as_ref().map(|average| average.applied_to(run.model())).transpose()?;
            self.evaluate(
                &mut best,
                &draws_of(averaged.as_ref().unwrap_or(run.model())).map_err(Error::other)?,
                run.step(),
                training_loss,
            )?;

            let now = Instant::now();
            if now >= next_checkpoint || is_over(&best, run.step()) {
                checkpoints.save(checkpoint_name, || {
                    let mut checkpoint = run.checkpoint().map_err(Error::other)?;
                    best.attach_to(&mut checkpoint)?;
                    average.iter().try_for_each(|average| average.attach_to(&mut checkpoint))?;
                    checkpoint.to_bytes().map_err(Error::other)
                })?;
                // Checkpoints take at most about a twentieth of the time.
                next_checkpoint = Instant::now() + CHECKPOINT_INTERVAL.max(20 * now.elapsed());
            }
        }

        progress(1.0)?;
        Ok(best)
    }
}

impl<X: Rows> TrainingLoop<'_, '_, X> {
    /// Predicts the held-out examples, and keeps the weights of `draws` in `best` if they are the best so far.
    fn evaluate<N: Network<Input: fseb_objectives::Input<Host = X>>>(
        &self,
        best: &mut EarlyStopping,
        draws: &Ensemble<N>,
        step: usize,
        training_loss: f64,
    ) -> Result<()> {
        let MemberTrainer { task, recipe, seed, .. } = self.member;
        let networks = draws.networks().collect::<Result<Vec<_>, _>>().map_err(Error::other)?;
        let mut evaluation = Evaluation {
            step,
            training_loss,
            draws: vec![Array2::zeros((0, task.outputs())); networks.len()],
            targets: Vec::new(),
            scoring_parts: &self.scoring_parts,
            weights: &self.weights,
        };
        let indices: Vec<_> = (0..self.held_out.examples()).collect();
        for (number, indices) in indices.chunks(2 * recipe.batch_size).enumerate() {
            let batch = self.held_out.batch(indices, seed.fork("held out", number))?;
            for (network, so_far) in networks.iter().zip(&mut evaluation.draws) {
                *so_far = std::mem::take(so_far).chain_rows(outputs(network, &batch.inputs)?)?;
            }
            evaluation.targets.extend(batch.targets);
        }
        if best.observe(task, &evaluation) {
            for (draw, network) in networks.iter().enumerate() {
                best.weights.insert_all(&format!("{draw}."), Weights::of(network).map_err(Error::other)?);
            }
        }
        Ok(())
    }
}
