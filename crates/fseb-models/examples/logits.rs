//! Loads a ResNet of timm or torchvision, and prints its logits on a fixed pattern, for `benchmarks/check_import.py`.
//!
//!     cargo run --release --example logits -- model.safetensors
#![expect(clippy::print_stdout)]

use std::error::Error;

use burn::tensor::{Device, Tensor};
use fseb_data::{Images, Seed};
use fseb_models::{Depth, ResNetConfig, Stem, Weights};
use fseb_objectives::{Input, Network, to_host};

fn main() -> Result<(), Box<dyn Error>> {
    let weights =
        Weights::from_safetensors(&std::fs::read(std::env::args_os().nth(1).ok_or("name a safetensors file")?)?)?;
    let (classes, device) = (weights.get("fc.bias").ok_or("the network has no head")?.len(), Device::flex());
    let network = ResNetConfig::new(Depth::of(&weights)?, Stem::ImageNet, 3, classes).init(Seed::new(0), &device)?;
    let network = weights.load_into(network)?;

    let pattern = Images::from_shape_fn((1, 224, 224, 3), |(_, y, x, channel)| {
        let [y, x, channel] = [y, x, channel].map(|index| index as f64);
        ((0.05 * x * (channel + 1.0) + 0.11 * y).sin() + (0.003 * x * y).cos()) as f32
    });
    println!("{:?}", to_host(network.outputs(Tensor::<4>::upload(&pattern, &device)))?.row(0).to_vec());
    Ok(())
}
