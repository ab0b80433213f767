//! FS-EB on a user's own model over integer tokens, with their own sampler and loop.

use crate::common::{device, host, linear, parameter};
use burn::module::Module;
use burn::nn::{Embedding, Linear};
use burn::optim::{AdamWConfig, GradientsParams};
use burn::tensor::activation::softmax;
use burn::tensor::{Int, Tensor};
use fseb_objectives::context::{self, Context, Sampler};
use fseb_objectives::{Batch, EbMapConfig, Input, Network, Objective, PriorConfig, PsMapConfig, Seed};
use ndarray::Array2;
use rand::RngExt;

const VOCABULARY: i64 = 30;
const LENGTH: usize = 6;

#[derive(Module, Debug)]
struct BagOfTokens {
    embedding: Embedding,
    hidden: Linear,
    head: Linear,
}

impl Network for BagOfTokens {
    type Input = Tensor<2, Int>;

    fn features(&self, tokens: Tensor<2, Int>) -> Tensor<2> {
        self.hidden.forward(self.embedding.forward(tokens).mean_dim(1).squeeze_dim(1)).tanh()
    }

    fn head(&self) -> &Linear {
        &self.head
    }
}

/// Sentences of tokens from anywhere in the vocabulary.
struct Babble;

impl Sampler<Array2<i64>> for Babble {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<Array2<i64>>, context::Error> {
        let mut stream = seed.stream("babble");
        Ok(Context::new(Array2::from_shape_simple_fn((count, LENGTH), || stream.random_range(0..VOCABULARY))))
    }
}

/// Even rows use tokens 0–4 and odd rows tokens 5–9.
fn sentences(seed: Seed) -> Batch<Tensor<2, Int>, Vec<usize>> {
    let mut stream = seed.stream("sentences");
    let tokens = Array2::from_shape_fn((32, LENGTH), |(row, _)| 5 * (row as i64 % 2) + stream.random_range(0..5));
    Batch { inputs: Input::upload(&tokens, &device()), targets: (0..32).map(|row| row % 2).collect() }
}

/// Trains, and returns the mean probability of the true class on new sentences and the mean confidence on babble.
fn train(
    mut model: BagOfTokens,
    objective: impl Objective<BagOfTokens, Input = Tensor<2, Int>, Targets = Vec<usize>>,
) -> (f32, f32) {
    let (seed, mut optimizer) = (Seed::new(0), AdamWConfig::new().init());
    for step in 0..300 {
        let loss = objective.loss(&model, sentences(seed.at(step)), seed.at(step)).unwrap();
        let gradients = GradientsParams::from_grads(loss.total().backward(), &model);
        model = optimizer.step(0.02, model, gradients);
    }
    let ordinary = host(softmax(model.outputs(sentences(Seed::new(1)).inputs), 1));
    let babble = Input::upload(Babble.sample(200, Seed::new(1)).unwrap().points(), &device());
    let right = (0..32).map(|row| ordinary[2 * row + row % 2]).sum::<f32>() / 32.0;
    (right, softmax(model.outputs(babble), 1).max_dim(1).mean().into_scalar())
}

#[test]
fn a_token_model_learns_its_task_and_is_unsure_of_babble() {
    let embedding = Embedding { weight: parameter("embedding", [VOCABULARY as usize, 8]) };
    let model = BagOfTokens { embedding, hidden: linear("hidden", 8, 32), head: linear("head", 32, 2) };
    let config = EbMapConfig::new(1000).with_prior(PriorConfig::default().with_strength(0.3));

    let (right, on_babble) = train(model.clone(), config.init(&model, Babble, Seed::new(0)).unwrap());
    let (_, baseline) = train(model, PsMapConfig::new(1000).init().unwrap());
    assert!(right > 0.95 && on_babble < 0.6 && baseline > 0.75, "{right}, {on_babble}, {baseline}");
}
