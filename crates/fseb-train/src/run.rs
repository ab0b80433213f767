//! The training loop.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use burn::module::Module;
use burn::optim::GradientsParams;
use burn::tensor::Tensor;
use fseb_data::{Batch, Seed, Source};
use fseb_objectives::{Input, Objective, ReadBack, device_of};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::batches::Batches;
use crate::cluster::{combine, shard, share_statistics};
use crate::devices::is_host;
use crate::optimizer::Stepper;
use crate::overlap::overlap;
use crate::parameters::{clip, sum_of_weights};
use crate::{Checkpoint, Error, Progress, Trainer};

/// A training run between two steps, from [`Trainer::start`]. Where it pauses has no effect on its result.
#[must_use]
pub struct Run<'a, M, O, S: ?Sized> {
    trainer: Trainer<'a>,
    model: M,
    objective: &'a O,
    data: &'a S,
    seed: Seed,
    stepper: Stepper,
    batches: Batches,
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
        if !device_of(&model)?.is_autodiff() {
            return Err(Error::NoAutodiff);
        }
        let config = trainer.config;
        let threads = trainer.threads.map_or_else(rayon::current_num_threads, NonZeroUsize::get);
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build();
        let pool = Arc::new(pool.map_err(|error| Error::Threads(error.to_string()))?);
        let stepper = Stepper { optimizer: config.optimizer, l2: objective.l2() as f32, state: Vec::new() };
        let batches = Batches::new(data.examples(), config.batch_size, seed)?;
        let steps = config.epochs.saturating_mul(batches.per_epoch()).min(config.max_steps.unwrap_or(usize::MAX));
        Ok(Self { trainer, model, objective, data, seed, stepper, batches, done: 0, steps, pool })
    }

    /// The steps that are done.
    pub fn step(&self) -> usize {
        self.done
    }

    /// The steps that are planned.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The model as it is now.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// Ends the run.
    pub fn into_model(self) -> M {
        self.model
    }

    /// All that a run needs to go on from here.
    pub fn checkpoint(&self) -> Result<Checkpoint, Error> {
        Checkpoint::of(self.done, &self.model, &self.stepper.state)
    }

    /// Goes to the checkpoint of a run that was started in the same way: with the same initial model, objective,
    /// data, settings and seed.
    pub fn resume(mut self, checkpoint: &Checkpoint) -> Result<Self, Error> {
        if checkpoint.step() > self.steps {
            return Err(Error::Checkpoint(format!("it is at step {}, in a run of {}", checkpoint.step(), self.steps)));
        }
        (self.model, self.stepper.state) = checkpoint.restore(self.model)?;
        Ok(Self { done: checkpoint.step(), ..self })
    }

    /// Takes `steps` more steps, or fewer if the plan ends or the observer breaks.
    pub fn advance(self, steps: usize) -> Result<Self, Error> {
        let end = self.done.saturating_add(steps).min(self.steps);
        self.pool.clone().install(|| self.run_to(end))
    }

    fn run_to(mut self, end: usize) -> Result<Self, Error> {
        let Self { objective, data, seed, steps, .. } = self;
        let (Trainer { config, cluster, lag, .. }, device) = (&self.trainer, device_of(&self.model)?);
        let (config, cluster, is_alone) = (*config, *cluster, cluster.ranks() == 1);
        let lag = is_alone && lag.unwrap_or_else(|| !is_host(&device));
        let mut prepare = |step| -> Result<_, Error> {
            let ((rows, share), seed) = (shard(cluster, self.batches.rows(step)), seed.at(step));
            let seed = if is_alone { seed } else { seed.rank(cluster.rank()) };
            let Batch { inputs, targets } = data.batch(rows, seed)?;
            Ok((objective.prepare(Batch { inputs: O::Input::upload(&inputs, &device), targets }, seed)?, share))
        };
        let rate = |step| config.learning_rate * config.schedule.factor(step - 1, steps);
        // Whether the observer wants to stop.
        let mut report = |step, loss: Number| match loss.read()? {
            loss if !loss.is_finite() => Err(Error::Diverged { step, steps, what: format!("the loss is {loss}") }),
            loss => Ok((self.trainer.observer)(Progress { step, steps, loss, learning_rate: rate(step) }).is_break()),
        };

        let (mut model, mut done, mut unreported, mut stop) = (self.model, self.done, None, false);
        let mut next = (done < end).then(|| prepare(done));
        while let Some(prepared) = next {
            done += 1;
            let update = || -> Result<_, Error> {
                let (prepared, share) = prepared?;
                let total = objective.evaluate(&model, prepared)?.total();
                if !total.is_tracked() {
                    return Err(fseb_objectives::Error::NothingToTrain.into());
                }
                let gradients = GradientsParams::from_grads(total.backward(), &model);
                let (mut gradients, loss, all_stop) = match is_alone {
                    true => (gradients, Number::OnDevice(total.into()), false),
                    false => combine(cluster, &model, gradients, (total, share, stop))
                        .map(|(gradients, loss, stop)| (gradients, Number::Known(loss), stop))?,
                };
                if let Some(limit) = config.max_gradient_norm {
                    gradients = clip(gradients, &model, limit);
                }
                Ok((self.stepper.step(model, gradients, rate(done), done), loss, all_stop))
            };
            let (updated, loss, all_stop);
            (updated, next) = overlap(update, || (done < end).then(|| prepare(done)));
            (model, loss, all_stop) = updated?;

            if let Some(earlier) = unreported.take() {
                stop |= report(done - 1, earlier)?;
            }
            match lag {
                true => unreported = Some(loss.under_way()),
                false => stop |= report(done, loss)?,
            }
            if all_stop || stop && is_alone {
                break;
            }
        }
        // Burn parks the last update of running statistics with this thread, where saving would miss it. This settles it.
        drop(model.valid());
        if !is_alone {
            model = share_statistics(cluster, model, &device)?;
        }
        // No loss has yet seen the last update.
        let weights = sum_of_weights(&model).map_or(Number::Known(0.0), |sum| Number::OnDevice(sum.into())).under_way();
        unreported.map(|last| report(done, last)).transpose()?;
        match weights.read()?.is_finite() {
            true => Ok(Self { model, done, ..self }),
            false => Err(Error::Diverged { step: done, steps, what: "the weights are not all finite".into() }),
        }
    }
}

/// One number, wherever it is.
enum Number {
    OnDevice(Box<Tensor<1>>),
    UnderWay(ReadBack),
    Known(f64),
}

impl Number {
    /// From now on, it goes along with any other read.
    fn under_way(self) -> Self {
        if let Self::OnDevice(value) = self { Self::UnderWay(ReadBack::of(value.unsqueeze())) } else { self }
    }

    fn read(self) -> Result<f64, Error> {
        match self {
            Self::OnDevice(_) => self.under_way().read(),
            Self::UnderWay(value) => Ok(value.wait()?.sum().into()),
            Self::Known(value) => Ok(value),
        }
    }
}

impl<M, O, S: ?Sized> fmt::Debug for Run<'_, M, O, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("step", &self.done).field("steps", &self.steps).finish_non_exhaustive()
    }
}
