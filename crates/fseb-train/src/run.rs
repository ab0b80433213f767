//! The training loop.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use burn::module::Module;
use burn::optim::GradientsParams;
use fseb_data::{Seed, Source};
use fseb_network::is_host;
use fseb_objectives::{Input, Objective, device_of};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::average::Average;
use crate::batches::Batches;
use crate::checkpoint::Restored;
use crate::cluster::{combine, share_statistics};
use crate::loader::{Loader, Prepared};
use crate::optimizer::Stepper;
use crate::overlap::overlap;
use crate::parameters::{clip, sum_of_weights};
use crate::reporter::{Record, Reporter, Scalar};
use crate::{Checkpoint, Cluster, Error, Trainer};

/// A training run between two steps, from [`Trainer::start`]. Where it pauses has no effect on its result.
#[must_use]
pub struct Run<'a, M, O, S: ?Sized> {
    trainer: Trainer<'a>,
    model: M,
    loader: Loader<'a, O, S>,
    stepper: Stepper,
    average: Average,
    done: usize,
    steps: usize,
    /// The loop runs on one thread of a pool of its own. Burn keys running statistics by thread, and in a shared pool
    /// a thread that waits within one run could pick up another.
    pool: Arc<ThreadPool>,
}

impl<'a, M, O, S> Run<'a, M, O, S>
where
    M: Module,
    O: Objective<M>,
    S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized,
{
    pub(crate) fn new(
        trainer: Trainer<'a>,
        model: M,
        objective: &'a O,
        data: &'a S,
        seed: Seed,
    ) -> Result<Self, Error> {
        let device = device_of(&model)?;
        if !device.is_autodiff() {
            return Err(Error::NoAutodiff);
        }
        let config = trainer.config;
        let threads = trainer.threads.map_or_else(rayon::current_num_threads, NonZeroUsize::get);
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build();
        let pool = Arc::new(pool.map_err(|error| Error::Threads(error.to_string()))?);
        let bias_factor = config.bias_learning_rate.map_or(1.0, |rate| (rate / config.learning_rate) as f32);
        let stepper =
            Stepper { optimizer: config.optimizer, l2: objective.l2() as f32, bias_factor, state: Vec::new() };
        let batches = Batches::new(data.examples(), config.batch_size, seed)?;
        let steps = config.steps(data.examples());
        let average = Average::over_last(config.averaged_share.unwrap_or_default(), steps);
        let loader = Loader { data, batches, objective, cluster: trainer.cluster, seed, device };
        Ok(Self { trainer, model, loader, stepper, average, done: 0, steps, pool })
    }

    /// The steps that are done.
    pub fn step(&self) -> usize {
        self.done
    }

    /// The steps that are planned.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The model as it is now. Its weights are [averaged](crate::TrainConfig::averaged_share) only by the last step.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// Ends the run.
    pub fn into_model(self) -> M {
        self.model
    }

    /// All that a run needs to go on from here.
    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        Checkpoint::of(self.done, &self.model, &self.stepper.state, &self.average.means)
    }

    /// Goes to the checkpoint of a run that was started in the same way: with the same initial model, objective,
    /// data, settings and seed.
    pub fn resume(mut self, checkpoint: &Checkpoint) -> Result<Self, Error> {
        if checkpoint.step() > self.steps {
            return Err(Error::Checkpoint(format!("it is at step {}, in a run of {}", checkpoint.step(), self.steps)));
        }
        Restored { model: self.model, state: self.stepper.state, average: self.average.means } =
            checkpoint.restore(self.model)?;
        Ok(Self { done: checkpoint.step(), ..self })
    }

    /// Takes `steps` more steps, or fewer if the plan ends or the observer breaks.
    pub fn advance(self, steps: usize) -> Result<Self, Error> {
        let end = self.done.saturating_add(steps).min(self.steps);
        self.pool.clone().install(|| self.run_to(end))
    }

    fn run_to(mut self, end: usize) -> Result<Self, Error> {
        let config = self.trainer.config;
        let cluster = self.trainer.cluster;
        let objective = self.loader.objective;
        let is_alone = cluster.ranks() == 1;
        let lag = is_alone && self.trainer.lag.unwrap_or_else(|| !is_host(&self.loader.device));
        let mut reporter = Reporter::new(&mut self.trainer.observer, self.steps, lag);

        let mut next = (self.done < end).then(|| self.loader.prepare(self.done));
        while let Some(prepared) = next {
            let prepared = prepared?;
            let learning_rate = config.learning_rate * config.schedule.factor(self.done, self.steps);
            let step = self.done + 1;

            // One thread takes this step, while another prepares the next.
            let stop_asked = reporter.wants_stop();
            let take_step = || -> Result<_, Error> {
                let outcome = differentiate(objective, &self.model, prepared, cluster, stop_asked)?;
                let gradients = match config.max_gradient_norm {
                    Some(limit) => clip(outcome.gradients, &self.model, limit),
                    None => outcome.gradients,
                };
                let model = self.stepper.step(self.model, gradients, learning_rate, step);
                Ok((model, outcome.loss, outcome.stop_agreed))
            };
            let prepare_next = || (step < end).then(|| self.loader.prepare(step));
            let (taken, following) = overlap(take_step, prepare_next);
            let (model, loss, stop_agreed) = taken?;
            self.model = model;
            self.average.add(&self.model, step);
            self.done = step;
            next = following;

            reporter.push(Record { step, loss, learning_rate })?;
            // The processes of a cluster must all stop at one step, so a wish to stop travels with the next gradients.
            if stop_agreed || is_alone && reporter.wants_stop() {
                break;
            }
        }

        // Burn parks the last update of running statistics with this thread, where saving would miss it. This applies it.
        drop(self.model.valid());
        if self.done == self.steps {
            self.model = self.average.apply(self.model);
        }
        if !is_alone {
            self.model = share_statistics(cluster, self.model, &self.loader.device)?;
        }
        // No loss has yet seen the last update, so the weights themselves are checked, in one read with the last loss.
        let weights = sum_of_weights(&self.model).map(|sum| Scalar::OnDevice(sum.into()).requested());
        reporter.flush()?;
        if !weights.map_or(Ok(0.0), Scalar::read)?.is_finite() {
            let what = "the weights are not all finite".into();
            return Err(Error::Diverged { step: self.done, steps: self.steps, what });
        }
        Ok(self)
    }
}

/// What a forward and a backward pass gave, for the whole batch.
struct Outcome {
    gradients: GradientsParams,
    loss: Scalar,
    /// Whether some process of a cluster has asked to stop, which all of them now know.
    stop_agreed: bool,
}

/// The loss and its gradients, summed over the cluster.
fn differentiate<M: Module, O: Objective<M>>(
    objective: &O,
    model: &M,
    prepared: Prepared<O::Step>,
    cluster: &dyn Cluster,
    stop_asked: bool,
) -> Result<Outcome, Error> {
    let loss = objective.evaluate(model, prepared.step)?.total();
    if !loss.is_tracked() {
        return Err(fseb_objectives::Error::NothingToTrain.into());
    }
    let gradients = GradientsParams::from_grads(loss.backward(), model);
    if cluster.ranks() == 1 {
        return Ok(Outcome { gradients, loss: Scalar::OnDevice(loss.into()), stop_agreed: false });
    }
    let (gradients, loss, stop_agreed) = combine(cluster, model, gradients, loss, prepared.share, stop_asked)?;
    Ok(Outcome { gradients, loss: Scalar::Known(loss), stop_agreed })
}

impl<M, O, S: ?Sized> fmt::Debug for Run<'_, M, O, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("step", &self.done).field("steps", &self.steps).finish_non_exhaustive()
    }
}

impl<'a> Trainer<'a> {
    /// Trains `model`, which must be on an autodiff device.
    ///
    /// On the `cpu` backend, one seed gives one result whatever the number of threads.
    pub fn fit<M, O, S>(self, model: M, objective: &O, data: &S, seed: Seed) -> Result<M, Error>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized,
    {
        Ok(self.start(model, objective, data, seed)?.advance(usize::MAX)?.into_model())
    }

    /// As [`fit`](Self::fit), but takes no step yet, so that the run can be paused, scored, saved and resumed.
    pub fn start<M, O, S>(self, model: M, objective: &'a O, data: &'a S, seed: Seed) -> Result<Run<'a, M, O, S>, Error>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized,
    {
        Run::new(self, model, objective, data, seed)
    }
}
