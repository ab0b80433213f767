use std::fmt;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use burn::module::Module;
use burn::optim::GradientsParams;
use burn::tensor::Tensor;
use fseb_data::{Batch, Seed, Source};
use fseb_objectives::{Input, Objective, device_of};

use crate::batches::Batches;
use crate::overlap::overlap;
use crate::parameters::{clip, sum_of_weights};
use crate::{Error, TrainConfig};

/// What an observer is told after each step.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps that are done.
    pub step: usize,
    /// The steps that are planned.
    pub steps: usize,
    /// The loss on this step's batch, without the term of [`Objective::l2`].
    pub loss: f64,
    /// This step's learning rate.
    pub learning_rate: f64,
}

type Observer<'a> = Box<dyn FnMut(Progress) -> ControlFlow<()> + Send + 'a>;

/// Runs the training loop. [`TrainConfig::init`] makes one.
#[must_use]
pub struct Trainer<'a> {
    config: TrainConfig,
    observer: Observer<'a>,
    threads: Option<NonZeroUsize>,
}

impl<'a> Trainer<'a> {
    pub(crate) fn new(config: TrainConfig) -> Self {
        Self { config, observer: Box::new(|_| ControlFlow::Continue(())), threads: None }
    }

    /// Calls `observer` after each step. If it breaks, training ends there and returns the model as it is.
    pub fn with_observer(self, observer: impl FnMut(Progress) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Uses so many threads. The default is the size of rayon's current pool, which `RAYON_NUM_THREADS` sets.
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Trains `model`, which must be on an autodiff device.
    ///
    /// On the `cpu` backend, one seed gives one result whatever the number of threads.
    pub fn fit<M, O, S>(self, model: M, objective: &O, data: &S, seed: Seed) -> Result<M, Error>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized,
    {
        // The whole loop runs on one thread of a pool of its own. Burn keys running statistics by thread, and in a
        // shared pool a thread that waits within one run could pick up another.
        let threads = self.threads.map_or_else(rayon::current_num_threads, NonZeroUsize::get);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build();
        pool.map_err(|error| Error::Threads(error.to_string()))?.install(|| self.run(model, objective, data, seed))
    }

    fn run<M, O, S>(mut self, mut model: M, objective: &O, data: &S, seed: Seed) -> Result<M, Error>
    where
        M: Module,
        O: Objective<M>,
        S: Source<Inputs = <O::Input as Input>::Host, Targets = O::Targets> + ?Sized,
    {
        let (config, device) = (self.config, device_of(&model)?);
        if !device.is_autodiff() {
            return Err(Error::NoAutodiff);
        }
        let mut optimizer = config.optimizer.init(objective.l2());
        let mut batches = Batches::new(data.examples(), config.batch_size, seed)?;
        let steps = config.epochs.saturating_mul(batches.per_epoch()).min(config.max_steps.unwrap_or(usize::MAX));
        let mut prepare = |step| -> Result<_, Error> {
            let Batch { inputs, targets } = data.batch(batches.rows(step), seed.at(step))?;
            Ok(objective.prepare(Batch { inputs: O::Input::upload(&inputs, &device), targets }, seed.at(step))?)
        };

        let (mut next, mut done) = (Some(prepare(0)), 0);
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
                Ok((optimizer.step(learning_rate, model, gradients), read(total)?))
            };
            let (updated, loss);
            (updated, next) = overlap(update, || (done < steps).then(|| prepare(done)));
            (model, loss) = updated?;

            if !loss.is_finite() {
                return Err(Error::Diverged { step: done, steps, what: format!("the loss is {loss}") });
            }
            if (self.observer)(Progress { step: done, steps, loss, learning_rate }).is_break() {
                break;
            }
        }
        // Burn parks the last update of running statistics with this thread, where saving would miss it. This settles it.
        drop(model.valid());
        // No loss has yet seen the last update.
        match sum_of_weights(&model).map_or(Ok(0.0), read)?.is_finite() {
            true => Ok(model),
            false => Err(Error::Diverged { step: done, steps, what: "the weights are not all finite".into() }),
        }
    }
}

fn read(value: Tensor<1>) -> Result<f64, Error> {
    Ok(value.try_into_scalar().map_err(|error| fseb_objectives::Error::Device(error.to_string()))?)
}

impl fmt::Debug for Trainer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer").field("config", &self.config).finish_non_exhaustive()
    }
}
