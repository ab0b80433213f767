#![doc = include_str!("../README.md")]

mod parts;
mod run;

use std::ops::ControlFlow;
use std::time::Instant;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use fseb_context::UniformBox;
use fseb_data::{Dataset, Images, Source};
use fseb_models::{Architecture, ImageModel, ImageModelConfig};
use fseb_objectives::{Categorical, Objective};
use fseb_train::{Backend, Ensemble, Fit, Method, MethodConfig, Optimizer, Schedule, TrainConfig};
use rand::RngExt;

pub use self::parts::Part;
use self::run::{Result, Run, SEED, WARM_UP, median, trained_values};

const IMAGE: [usize; 3] = [32, 32, 3];
const CLASSES: usize = 10;
const LEARNING_RATE: f64 = 1e-3;

/// A comparison of one backend with `cpu`, on random inputs. Images have 32×32 pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BackendCheck {
    /// The backend to check. `cpu` itself is only timed.
    pub backend: Backend,
    /// The training examples of a step, which has as many context points.
    pub batch: usize,
    /// The steps to time.
    pub steps: usize,
}

/// How a backend did on one network and method.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Checked {
    /// How far it is from `cpu`, unless it is `cpu`.
    pub differences: Option<Differences>,
    /// The median time of a training step.
    pub step_seconds: f64,
    /// The same on `cpu`.
    pub cpu_step_seconds: f64,
}

/// Each of these is the length of the difference between two vectors, divided by the length of that of `cpu`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Differences {
    /// The loss of the first step.
    pub loss: f64,
    /// What that step added to the trained parameters. For a [`Part`], it is their gradient.
    pub update: f64,
    /// The outputs of the network after that step.
    pub outputs: f64,
}

impl Differences {
    /// Whether rounding can account for them: at most 1% for the loss, and 10% for the update and the outputs.
    ///
    /// The last two are loose, since rounding can switch a ReLU or a max pool, and a deep network magnifies that.
    pub fn are_small(&self) -> bool {
        self.loss <= 0.01 && self.update <= 0.1 && self.outputs <= 0.1
    }

    fn between(found: &Run, expected: &Run) -> Self {
        Self {
            loss: relative_distance(&[found.loss], &[expected.loss]),
            update: relative_distance(&found.update, &expected.update),
            outputs: relative_distance(&found.outputs, &expected.outputs),
        }
    }
}

fn relative_distance(found: &[f32], expected: &[f32]) -> f64 {
    if found.len() != expected.len() {
        return f64::INFINITY;
    }
    let distance: f64 = found.iter().zip(expected).map(|(a, b)| f64::from(a - b).powi(2)).sum();
    let length: f64 = expected.iter().map(|&value| f64::from(value).powi(2)).sum();
    (distance / length).sqrt()
}

impl BackendCheck {
    /// Trains this network by this method on both backends, from the same weights, data and noise.
    pub fn run(&self, architecture: Architecture, method: Method) -> Result<Checked> {
        self.compare(|device| self.run_on(device, architecture, method))
    }

    /// Passes forward and backward through this part on both backends, with the same weights and inputs.
    pub fn run_part(&self, part: Part) -> Result<Checked> {
        self.compare(|device| part.run(device, self.batch, self.steps))
    }

    fn compare(&self, run: impl Fn(&Device) -> Result<Run>) -> Result<Checked> {
        let run_on = |backend: Backend| run(&backend.device()?.autodiff());
        let on_cpu = run_on(Backend::Cpu)?;
        let on_other = (self.backend != Backend::Cpu).then(|| run_on(self.backend)).transpose()?;
        Ok(Checked {
            differences: on_other.as_ref().map(|run| Differences::between(run, &on_cpu)),
            step_seconds: on_other.as_ref().unwrap_or(&on_cpu).step_seconds,
            cpu_step_seconds: on_cpu.step_seconds,
        })
    }

    fn run_on(&self, device: &Device, architecture: Architecture, method: Method) -> Result<Run> {
        let mut stream = SEED.stream("images");
        let [height, width, channels] = IMAGE;
        let images = Images::from_shape_simple_fn((self.batch, height, width, channels), || stream.random());
        let contexts = UniformBox::around(images.view(), 1.0)?;
        let data = Dataset::new(images, (0..self.batch).map(|row| row % CLASSES).collect::<Vec<_>>())?;

        let mut config = MethodConfig::new(method, Categorical);
        config.tau_theta = 1e-4;
        config.prior.context_points = self.batch;
        config.prediction_draws = 2;
        let network = ImageModelConfig::new(architecture, IMAGE, CLASSES).init(SEED, device)?;
        let steps = Steps { data: &data, timed: self.steps };
        config.fit_with(network, Some(Box::new(contexts)), data.examples(), SEED, steps)?
    }
}

/// Takes one step to compare, and then those to time.
struct Steps<'a> {
    data: &'a Dataset<Images, Vec<usize>>,
    timed: usize,
}

impl Fit<ImageModel, Vec<usize>> for Steps<'_> {
    type Output = Result<Run>;

    fn fit<M: Module, O: Objective<M, Input = Tensor<4>, Targets = Vec<usize>>>(
        self,
        model: M,
        objective: &O,
        ensemble: impl Fn(&M) -> Result<Ensemble<ImageModel>, fseb_train::Error>,
    ) -> Result<Run> {
        // The data is one batch, so an epoch is one step.
        let train = |model, steps| -> Result<_> {
            let config = TrainConfig::new(steps, Optimizer::sgd(), LEARNING_RATE).with_schedule(Schedule::Constant);
            let mut ends = Vec::new();
            let trainer = config.with_batch_size(self.data.examples()).init()?.with_observer(|progress| {
                ends.push((progress.loss, Instant::now()));
                ControlFlow::Continue(())
            });
            let model = trainer.fit(model, objective, self.data, SEED)?;
            Ok((model, ends))
        };
        let before = trained_values(&model, None);
        let (model, first) = train(model, 1)?;
        let update = trained_values(&model, None).iter().zip(before).map(|(after, before)| after - before).collect();
        let outputs = ensemble(&model)?.predict(self.data.inputs())?.into_iter().collect();

        // The last step prepares no next one, so it is not timed either.
        let (_, ends) = train(model, WARM_UP + self.timed + 1)?;
        let timed = ends[WARM_UP - 1..WARM_UP + self.timed].windows(2);
        let seconds = timed.map(|pair| (pair[1].1 - pair[0].1).as_secs_f64()).collect();
        Ok(Run { loss: first[0].0 as f32, update, outputs, step_seconds: median(seconds) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_has_a_gradient_that_can_be_compared() {
        for part in Part::ALL {
            let run = || part.run(&Device::flex().autodiff(), 4, 1).unwrap();
            assert!(Differences::between(&run(), &run()).are_small(), "{part:?}");
            let halved = Run { update: run().update.iter().map(|value| value / 2.0).collect(), ..run() };
            assert!(!Differences::between(&halved, &run()).are_small(), "{part:?}");
        }
    }

    #[test]
    fn a_run_agrees_with_itself_and_not_with_a_wrong_gradient_or_a_nan() {
        let check = BackendCheck { backend: Backend::Cpu, batch: 4, steps: 1 };
        let run = || check.run_on(&Device::flex().autodiff(), Architecture::Mlp, Method::EbMap).unwrap();
        assert!(Differences::between(&run(), &run()).are_small());
        let halved = Run { update: run().update.iter().map(|value| value / 2.0).collect(), ..run() };
        assert!(!Differences::between(&halved, &run()).are_small());
        assert!(!Differences::between(&Run { loss: f32::NAN, ..run() }, &run()).are_small());
    }
}
