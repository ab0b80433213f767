//! Adds the penalty of FS-EB to the forward pass of a training loop of your own.

use anyhow::Result;
use burn::nn::loss::CrossEntropyLossConfig;
use burn::optim::{AdamWConfig, GradientsParams};
use burn::prelude::*;
use fseb_objectives::context::Noise;
use fseb_objectives::{Input, Network, PriorConfig, Seed};
use signals::{Signals, WaveNetwork, ship};

const BATCH: usize = 32;
const STEPS: usize = 300;

fn main() -> Result<()> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let training = Signals::draw(640, "training");
    let mut network = WaveNetwork::new(&device);
    let mut optimizer = AdamWConfig::new().init();
    let cross_entropy = CrossEntropyLossConfig::new().init(&device);

    // The network is to be unsure of signals that are drowned in noise.
    let seed = Seed::new(0);
    let sampler = Noise::new(training.values.clone(), 2.0)?;
    let prior = PriorConfig::default().with_strength(0.5).init(&network, sampler, seed)?;

    for step in 0..STEPS {
        let examples = (step * BATCH..(step + 1) * BATCH).map(|example| example % training.labels.len());
        let batch = training.select(&Vec::from_iter(examples));
        let labels = Tensor::<1, Int>::from_ints(batch.labels.as_slice(), &device);
        let contexts = prior.contexts(seed.at(step))?;

        // One forward pass takes the batch and the context points.
        let outputs =
            network.outputs(Tensor::cat(vec![Tensor::<3>::upload(&batch.values, &device), contexts.clone()], 0));
        let of_batch = outputs.clone().slice(s![..BATCH]);
        let of_contexts = outputs.slice(s![BATCH..]);
        let loss = cross_entropy.forward(of_batch, labels) + prior.penalty(contexts, of_contexts)?;

        let gradients = GradientsParams::from_grads(loss.backward(), &network);
        network = optimizer.step(0.02 * (1.0 - step as f64 / STEPS as f64), network, gradients);
    }
    ship(network)
}
