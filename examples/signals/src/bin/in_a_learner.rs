//! Trains with the loss of FS-EB in Burn's `Learner`.
//!
//! The learner calls `step` on the module with nothing but a batch, so each batch carries the objective and a seed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};
use burn::data::dataloader::DataLoaderBuilder;
use burn::data::dataloader::batcher::Batcher;
use burn::data::dataset::InMemDataset;
use burn::optim::AdamWConfig;
use burn::prelude::*;
use burn::train::metric::AccuracyMetric;
use burn::train::{ClassificationOutput, InferenceStep, Learner, SupervisedTraining, TrainOutput, TrainStep};
use fseb_objectives::context::Noise;
use fseb_objectives::{Batch, EbMap, EbMapConfig, Input, Objective, PriorConfig, PsMapConfig, Seed};
use signals::{Signals, WaveNetwork, ship};

/// Burn's traits can be implemented only on a type of this crate.
#[derive(Module, Debug)]
struct Trained {
    network: WaveNetwork,
}

#[derive(Debug, Clone)]
struct Step {
    batch: Batch<Tensor<3>, Vec<usize>>,
    objective: Arc<EbMap<WaveNetwork>>,
    seed: Seed,
}

/// Makes a step from the indices of some signals.
struct Steps {
    signals: Signals,
    objective: Arc<EbMap<WaveNetwork>>,
    count: AtomicUsize,
}

impl Batcher<usize, Step> for Steps {
    fn batch(&self, examples: Vec<usize>, device: &Device) -> Step {
        let Signals { values, labels } = self.signals.select(&examples);
        Step {
            batch: Batch { inputs: Tensor::<3>::upload(&values, device), targets: labels },
            objective: self.objective.clone(),
            // With one seed for all steps, the context points would repeat.
            seed: Seed::new(0).at(self.count.fetch_add(1, Ordering::Relaxed)),
        }
    }
}

impl Trained {
    /// The loss gives back its outputs on the batch, so the metrics need no second forward pass.
    fn output(
        &self,
        objective: &impl Objective<WaveNetwork, Input = Tensor<3>, Targets = Vec<usize>>,
        step: &Step,
    ) -> ClassificationOutput {
        let targets = Tensor::from_ints(step.batch.targets.as_slice(), &step.batch.inputs.device());
        let loss = objective.loss(&self.network, step.batch.clone(), step.seed).expect("the batch fits the network");
        ClassificationOutput::new(loss.total(), loss.outputs().expect("fseb's losses have outputs"), targets)
    }
}

impl TrainStep for Trained {
    type Input = Step;
    type Output = ClassificationOutput;

    fn step(&self, step: Step) -> TrainOutput<ClassificationOutput> {
        let output = self.output(&*step.objective, &step);
        TrainOutput::new(self, output.loss.backward(), output)
    }
}

impl InferenceStep for Trained {
    type Input = Step;
    type Output = ClassificationOutput;

    /// Validation takes the plain cross-entropy.
    fn step(&self, step: Step) -> ClassificationOutput {
        self.output(&PsMapConfig::new(1).init().expect("the defaults are valid"), &step)
    }
}

fn main() -> Result<()> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let training = Signals::draw(640, "training");
    let network = WaveNetwork::new(&device);

    let sampler = Noise::new(training.values.clone(), 2.0)?;
    let config = EbMapConfig::new(training.labels.len()).with_prior(PriorConfig::default().with_strength(0.5));
    let objective = Arc::new(config.init(&network, sampler, Seed::new(0))?);
    let loader = |signals: Signals| {
        let examples = InMemDataset::new(Vec::from_iter(0..signals.labels.len()));
        let steps = Steps { signals, objective: objective.clone(), count: AtomicUsize::new(0) };
        DataLoaderBuilder::new(steps).batch_size(32).shuffle(0).set_device(device.clone()).build(examples)
    };

    let logs = tempfile::tempdir()?;
    let result = SupervisedTraining::new(logs.path(), loader(training), loader(Signals::draw(128, "validation")))
        .metric_valid_numeric(AccuracyMetric::new())
        .num_epochs(15)
        .launch(Learner::new(Trained { network }, AdamWConfig::new().init(), 0.01));
    if let Some(error) = result.error {
        bail!("{error}");
    }
    ship(result.model.network)
}
