//! The training loop.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use burn::module::Module;
use burn::optim::GradientsParams;
use burn::tensor::Tensor;
use fseb_data::{Batch, Seed, Source};
use fseb_objectives::{Input, Objective, device_of};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::batches::Batches;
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
        let (config, device) = (self.trainer.config, device_of(&self.model)?);
        let mut prepare = |step| -> Result<_, Error> {
            let Batch { inputs, targets } = data.batch(self.batches.rows(step), seed.at(step))?;
            Ok(objective.prepare(Batch { inputs: O::Input::upload(&inputs, &device), targets }, seed.at(step))?)
        };

        let (mut model, mut done) = (self.model, self.done);
        let mut next = (done < end).then(|| prepare(done));
        while let Some(prepared) = next {
            let learning_rate = config.learning_rate * config.schedule.factor(done, steps);
            done += 1;
            let update = || -> Result<_, Error> {
                let total = objective.evaluate(&model, prepared?)?.total();
                if !total.is_tracked() {
                    return Err(fseb_objectives::Error::NothingToTrain.into());
                }
                let mut gradients = GradientsParams::from_grads(total.backward(), &model);
                if let Some(limit) = config.max_gradient_norm {
                    gradients = clip(gradients, &model, limit);
                }
                Ok((self.stepper.step(model, gradients, learning_rate, done), read(total)?))
            };
            let (updated, loss);
            (updated, next) = overlap(update, || (done < end).then(|| prepare(done)));
            (model, loss) = updated?;

            if !loss.is_finite() {
                return Err(Error::Diverged { step: done, steps, what: format!("the loss is {loss}") });
            }
            if (self.trainer.observer)(Progress { step: done, steps, loss, learning_rate }).is_break() {
                break;
            }
        }
        // Burn parks the last update of running statistics with this thread, where saving would miss it. This settles it.
        drop(model.valid());
        // No loss has yet seen the last update.
        match sum_of_weights(&model).map_or(Ok(0.0), read)?.is_finite() {
            true => Ok(Self { model, done, ..self }),
            false => Err(Error::Diverged { step: done, steps, what: "the weights are not all finite".into() }),
        }
    }
}

fn read(value: Tensor<1>) -> Result<f64, Error> {
    Ok(value.try_into_scalar().map_err(|error| fseb_objectives::Error::Device(error.to_string()))?)
}

impl<M, O, S: ?Sized> fmt::Debug for Run<'_, M, O, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("step", &self.done).field("steps", &self.steps).finish_non_exhaustive()
    }
}
