//! The parts of users' models that no image network has: the embedding of a table, and the two encoders.

use std::time::Instant;

use burn::module::Module;
use burn::tensor::{Device, Tensor, TensorData};
use fseb_models::{
    EmbeddedColumn, EmbeddingConfig, MlpConfig, SentenceEncoderConfig, VisionTransformerConfig, Weights,
};
use fseb_objectives::Network;
use ndarray::ArrayD;
use rand::RngExt;
use serde_json::{Value, json};

use crate::run::{Result, Run, SEED, WARM_UP, median, trained_values};

const WIDTH: usize = 128;
const HIDDEN: usize = 4 * WIDTH;
const BLOCKS: usize = 2;
const VOCABULARY: usize = 500;
const MOST_TOKENS: usize = 24;
const PATCH: usize = 8;
const GRID: usize = 4;
const COLUMNS: [EmbeddedColumn; 2] =
    [EmbeddedColumn { knots: 16, categories: 1 }, EmbeddedColumn { knots: 0, categories: 17 }];

/// A part of a model, which is checked by one pass forward and backward.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// The learned vectors of the cells of a table.
    Embedding,
    /// A small sentence encoder, with a frozen block below one that is trained.
    TextEncoder,
    /// A small vision transformer, likewise.
    PhotoEncoder,
}

impl Part {
    /// Every part.
    pub const ALL: [Self; 3] = [Self::Embedding, Self::TextEncoder, Self::PhotoEncoder];

    /// The name by which a user chooses it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Embedding => "embedding",
            Self::TextEncoder => "text-encoder",
            Self::PhotoEncoder => "photo-encoder",
        }
    }

    /// Runs it on a batch of random inputs. The device must have autodiff.
    pub(crate) fn run(self, device: &Device, batch: usize, steps: usize) -> Result<Run> {
        let mut stream = SEED.stream("inputs");
        let frozen = device.clone().without_autodiff();
        // The frozen blocks run without autodiff, so their results are brought to the device of the trained ones.
        let trainable = |states: Tensor<2>| Tensor::<2>::from_data(states.into_data(), device);
        match self {
            Self::Embedding => {
                let config = MlpConfig::new(0, 2).with_embedding(EmbeddingConfig::new(COLUMNS.repeat(4), 8));
                let network = config.init(SEED, device)?;
                let cells = (0..batch * 16).map(|_| stream.random_range(0.0..16.0_f32)).collect();
                let cells = Tensor::<2>::from_data(TensorData::new(cells, [batch, 16]), device);
                passes(&network, steps, || Ok(network.outputs(cells.clone())))
            }
            Self::TextEncoder => {
                let config: SentenceEncoderConfig =
                    with_blocks(json!({ "vocabulary": VOCABULARY, "positions": MOST_TOKENS, "pooling": "mean" }))?;
                let weights =
                    random_weights(&[("token_embed", &[VOCABULARY, WIDTH]), ("pos_embed", &[MOST_TOKENS, WIDTH])]);
                let (lower, upper) = config.split(&weights, 1, device)?;
                let lengths: Vec<_> = (0..batch).map(|_| stream.random_range(1..=MOST_TOKENS)).collect();
                let mut sentence =
                    |&length| Vec::from_iter((0..length).map(|_| stream.random_range(0..VOCABULARY as u32)));
                let sentences: Vec<_> = lengths.iter().map(&mut sentence).collect();
                passes(&upper, steps, || Ok(upper.features(trainable(lower.hidden_states(&sentences)?), &lengths)))
            }
            Self::PhotoEncoder => {
                let config: VisionTransformerConfig = with_blocks(json!({ "patch": PATCH, "grid": GRID }))?;
                let tokens = GRID * GRID + 1;
                let weights = random_weights(&[
                    ("patch_embed.proj.weight", &[WIDTH, 3, PATCH, PATCH]),
                    ("patch_embed.proj.bias", &[WIDTH]),
                    ("cls_token", &[1, 1, WIDTH]),
                    ("pos_embed", &[1, tokens, WIDTH]),
                ]);
                let (lower, upper) = config.split(&weights, 1, device)?;
                let shape = [batch, config.side(), config.side(), 3];
                let pixels = (0..shape.iter().product()).map(|_: usize| stream.random::<f32>()).collect();
                let images = Tensor::<4>::from_data(TensorData::new(pixels, shape), &frozen);
                let lengths = vec![tokens; batch];
                passes(&upper, steps, || Ok(upper.features(trainable(lower.hidden_states(images.clone())?), &lengths)))
            }
        }
    }
}

/// Completes the settings of an encoder with those of its blocks.
fn with_blocks<Config: for<'a> serde::Deserialize<'a>>(mut config: Value) -> serde_json::Result<Config> {
    config["hidden_size"] = WIDTH.into();
    config["intermediate_size"] = HIDDEN.into();
    config["num_hidden_layers"] = BLOCKS.into();
    config["num_attention_heads"] = 4.into();
    config["layer_norm_eps"] = 1e-6.into();
    serde_json::from_value(config)
}

/// Draws the tensors of the blocks of an encoder, and those `others`.
fn random_weights(others: &[(&str, &[usize])]) -> Weights {
    let mut stream = SEED.stream("weights");
    let mut weights = Weights::default();
    let mut add = |name: String, shape: &[usize], mean: f32| {
        weights.insert(name, ArrayD::from_shape_simple_fn(shape, || mean + stream.random_range(-0.1..0.1)));
    };
    others.iter().for_each(|&(name, shape)| add(name.into(), shape, 0.0));
    let mut norms = vec!["norm".to_owned()];
    for block in 0..BLOCKS {
        norms.extend(["norm1", "norm2"].map(|norm| format!("blocks.{block}.{norm}")));
        let layers = [
            ("attn.qkv", [3 * WIDTH, WIDTH]),
            ("attn.proj", [WIDTH; 2]),
            ("mlp.fc1", [HIDDEN, WIDTH]),
            ("mlp.fc2", [WIDTH, HIDDEN]),
        ];
        for (layer, shape) in layers {
            add(format!("blocks.{block}.{layer}.weight"), &shape, 0.0);
            add(format!("blocks.{block}.{layer}.bias"), &shape[..1], 0.0);
        }
    }
    for norm in norms {
        add(format!("{norm}.weight"), &[WIDTH], 1.0);
        add(format!("{norm}.bias"), &[WIDTH], 0.0);
    }
    weights
}

/// Passes forward and backward, and times that. The gradient stands for the update.
fn passes(module: &impl Module, steps: usize, forward: impl Fn() -> Result<Tensor<2>>) -> Result<Run> {
    let pass = || -> Result<Run> {
        let start = Instant::now();
        let outputs = forward()?;
        // A layer norm fixes the mean square of its outputs, which would then have almost no gradient.
        let loss = outputs.clone().exp().mean();
        let update = trained_values(module, Some(&loss.backward()));
        let outputs = outputs.into_data().iter::<f32>().collect();
        Ok(Run { loss: loss.into_scalar(), update, outputs, step_seconds: start.elapsed().as_secs_f64() })
    };
    let first = pass()?;
    let times = (1..WARM_UP + steps).map(|_| Ok(pass()?.step_seconds)).collect::<Result<Vec<_>>>()?;
    Ok(Run { step_seconds: median(times[WARM_UP - 1..].into()), ..first })
}
