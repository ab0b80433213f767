//! Adds a method from outside, through the public traits alone, and compares it with `eb-map` in the same loop.
//!
//! Outlier Exposure (Hendrycks, Mazeika and Dietterich, 2019) adds the cross-entropy to the uniform distribution on
//! the context points. Both methods learn the digits 0–6, and should be unsure of 7–9.
#![expect(clippy::print_stdout)]

use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use fseb_context::{Sampler, ShuffledColumns};
use fseb_data::{Batch, Dataset, Seed, Source};
use fseb_metrics::{Detection, Predictions, Uncertainty};
use fseb_models::{Activation, Mlp, MlpConfig};
use fseb_objectives::{Categorical, EbMapConfig, Error, Input, Likelihood, Loss, Network, Objective};
use fseb_train::{Backend, Optimizer, TrainConfig, predict};
use ndarray::Array2;

struct OutlierExposure<S> {
    sampler: S,
    weight: f64,
    device: Device,
}

impl<N: Network, S: Sampler<<N::Input as Input>::Host>> Objective<N> for OutlierExposure<S> {
    type Input = N::Input;
    type Targets = Vec<usize>;
    /// The training rows and then the context points, with the labels of the former.
    type Step = (N::Input, Vec<usize>);

    fn prepare(&self, batch: Batch<N::Input, Vec<usize>>, seed: Seed) -> Result<Self::Step, Error> {
        let context = N::Input::upload(self.sampler.sample(32, seed)?.points(), &self.device);
        Ok((batch.inputs.join(context)?, batch.targets))
    }

    fn evaluate(&self, model: &N, (joint, labels): Self::Step) -> Result<Loss, Error> {
        let logits = model.outputs(joint);
        let nll = Categorical.nll(logits.clone().slice_dim(0, ..labels.len()), &labels)?;
        let to_uniform = log_softmax(logits.slice_dim(0, labels.len()..), 1).mean().neg();
        Ok(Loss::new(nll).plus("outliers", to_uniform * self.weight))
    }
}

type Table = Dataset<Array2<f32>>;
type Outcome = Result<(), Box<dyn std::error::Error>>;

const SEED: Seed = Seed::new(0);

fn compare<O>(name: &str, model: Mlp, objective: O, train: &Table, test: &Table) -> Outcome
where
    O: Objective<Mlp, Input = Tensor<2>, Targets = Vec<usize>>,
{
    let model = TrainConfig::new(400, Optimizer::adamw(), 0.005).init()?.fit(model, &objective, train, SEED)?;
    let (known, unseen) = (test.filter_classes(|digit| digit < 7)?, test.filter_classes(|digit| digit >= 7)?);
    let inside = Predictions::from_logits(predict(&model, known.inputs())?.view())?;
    let outside = Predictions::from_logits(predict(&model, unseen.inputs())?.view())?;
    let (scores, detection) =
        (inside.against(known.targets())?.summary(), Detection::between(&inside, &outside, Uncertainty::Entropy)?);
    println!(
        "{name:<16}  accuracy {:.3}  NLL {:.3}  AUROC of 7–9 {:.3}",
        scores.accuracy,
        scores.nll,
        detection.auroc()
    );
    Ok(())
}

fn main() -> Outcome {
    let digits = fseb_datasets::digits()?;
    let table = digits.with_inputs(digits.inputs().to_shape((digits.examples(), 64))?.into_owned())?;
    let (train, test) = table.split_stratified(0.3, SEED)?;
    let train = train.filter_classes(|digit| digit < 7)?;

    let device = Backend::Cpu.device()?.autodiff();
    let model = || MlpConfig::new(64, 7).with_activation(Activation::Relu).init(SEED, &device);
    let sampler = ShuffledColumns::new(train.shared_inputs())?;

    let eb_map = EbMapConfig::new(train.examples()).init(&model()?, sampler.clone(), SEED)?;
    compare("eb-map", model()?, eb_map, &train, &test)?;
    compare(
        "outlier exposure",
        model()?,
        OutlierExposure { sampler, weight: 0.5, device: device.clone() },
        &train,
        &test,
    )
}
