//! Adds FS-EB to a Burn module and a training loop of your own. The lines marked `FS-EB` are all that it takes.
#![expect(clippy::print_stdout)]

use burn::nn::{Linear, LinearConfig};
use burn::optim::{AdamWConfig, GradientsParams};
use burn::prelude::*;
use burn::tensor::activation::softmax;
use fseb_objectives::context::UniformBox;
use fseb_objectives::{Batch, EbMapConfig, Error, Input, Network, Objective, Seed};
use ndarray::Array2;

#[derive(Module, Debug)]
struct Classifier {
    first: Linear,
    second: Linear,
    head: Linear,
}

// FS-EB: say where the body ends and the head begins.
impl Network for Classifier {
    type Input = Tensor<2>;

    fn features(&self, points: Tensor<2>) -> Tensor<2> {
        self.second.forward(self.first.forward(points).tanh()).tanh()
    }

    fn head(&self) -> &Linear {
        &self.head
    }
}

fn main() -> Result<(), Error> {
    // Two small rings, around (−1, 0) and (1, 0).
    let labels: Vec<usize> = (0..100).map(|row| row % 2).collect();
    let points = Array2::from_shape_fn((100, 2), |(row, axis)| match axis {
        0 => 0.3 * (row as f32).cos() + 2.0 * labels[row] as f32 - 1.0,
        _ => 0.3 * (row as f32).sin(),
    });

    let device = Device::flex().autodiff();
    device.seed(0);
    let [first, second, head] =
        [(2, 64), (64, 64), (64, 2)].map(|(from, to)| LinearConfig::new(from, to).init(&device));
    let mut model = Classifier { first, second, head };
    let mut optimizer = AdamWConfig::new().init();

    let seed = Seed::new(0); // FS-EB
    let contexts = UniformBox::around(points.view(), 5.0)?; // FS-EB
    let objective = EbMapConfig::new(labels.len()).init(&model, contexts, seed)?; // FS-EB
    for step in 0..2000 {
        let batch = Batch { inputs: Tensor::<2>::upload(&points, &device), targets: labels.clone() };
        let loss = objective.loss(&model, batch, seed.at(step))?.total(); // FS-EB, in place of cross-entropy
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        model = optimizer.step(0.01 * (1.0 - step as f64 / 2000.0), model, gradients);
    }

    let model = model.valid();
    for (place, point) in [("on the data", [1.0, 0.3]), ("far from it", [5.0, 4.0])] {
        let logits = model.outputs(Tensor::from_floats([point], &Device::flex()));
        println!("confidence {place}: {:.2}", softmax(logits, 1).max().into_scalar::<f32>());
    }
    Ok(())
}
