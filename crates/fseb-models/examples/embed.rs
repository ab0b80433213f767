//! Runs a pretrained encoder on given inputs, for `benchmarks/check_import.py` and `benchmarks/encoders.py`.
//!
//!     cargo run --release --example embed -- FOLDER [int8]
//!
//! The folder has the hub's `config.json` and `model.safetensors`. Each line of standard input is a request in JSON. Each
//! line of standard output has the seconds that every batch of a request took, and the features of the first.
#![expect(clippy::print_stdout)]

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use burn::tensor::{Device, Tensor};
use fseb_data::Images;
use fseb_models::{SentenceEncoder, SentenceEncoderConfig, VisionTransformer, VisionTransformerConfig, Weights};
use fseb_objectives::{Input, to_host};
use serde::{Deserialize, Serialize};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    /// Batches of sentences, each of which is a list of tokens.
    Sentences(Vec<Vec<Vec<u32>>>),
    /// Batches of these sizes, of a fixed pattern that has `grid` patches of `patch` pixels along each side.
    Images { batches: Vec<usize>, grid: usize, patch: usize },
}

#[derive(Default, Serialize)]
struct Answer {
    seconds: Vec<f64>,
    features: Vec<f32>,
}

impl Answer {
    fn record(&mut self, encode: impl FnOnce() -> std::result::Result<Tensor<2>, fseb_models::Error>) -> Result<()> {
        let start = Instant::now();
        let features = to_host(encode()?)?;
        self.seconds.push(start.elapsed().as_secs_f64());
        if self.features.is_empty() {
            self.features.extend(features);
        }
        Ok(())
    }
}

fn read(folder: &Path) -> Result<(Vec<u8>, Weights)> {
    let weights = Weights::from_safetensors(&std::fs::read(folder.join("model.safetensors"))?)?;
    Ok((std::fs::read(folder.join("config.json"))?, weights))
}

fn in_precision(weights: Weights, is_int8: bool) -> Weights {
    if is_int8 { weights.quantised() } else { weights }
}

fn bert(folder: &Path, is_int8: bool) -> Result<SentenceEncoder> {
    let (config, weights) = read(folder)?;
    let (config, weights) = SentenceEncoderConfig::import_bert(&config, weights)?;
    Ok(config.build(in_precision(weights, is_int8), &Device::flex())?)
}

fn dinov2(folder: &Path, grid: usize, patch: usize, is_int8: bool) -> Result<VisionTransformer> {
    let (config, weights) = read(folder)?;
    let (config, mut weights) = VisionTransformerConfig::import_dinov2(&config, weights)?;
    let config = config.with_grid(grid, &mut weights)?.with_patch(patch, &mut weights)?;
    Ok(config.build(in_precision(weights, is_int8), &Device::flex())?)
}

fn pattern(count: usize, side: usize) -> Images {
    Images::from_shape_fn((count, side, side, 3), |(_, y, x, channel)| {
        let [y, x, channel] = [y, x, channel].map(|index| index as f64);
        ((0.05 * x * (channel + 1.0) + 0.11 * y).sin() + (0.003 * x * y).cos()) as f32
    })
}

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name the folder of a model")?);
    let is_int8 = std::env::args_os().nth(2).is_some_and(|precision| precision == "int8");
    for line in std::io::stdin().lines() {
        let mut answer = Answer::default();
        match serde_json::from_str(&line?)? {
            Request::Sentences(batches) => {
                let encoder = bert(&folder, is_int8)?;
                for batch in &batches {
                    answer.record(|| encoder.features(batch))?;
                }
            }
            Request::Images { batches, grid, patch } => {
                let encoder = dinov2(&folder, grid, patch, is_int8)?;
                for count in batches {
                    let images = pattern(count, grid * patch);
                    answer.record(|| encoder.features(Tensor::<4>::upload(&images, &Device::flex())))?;
                }
            }
        }
        println!("{}", serde_json::to_string(&answer)?);
    }
    Ok(())
}
