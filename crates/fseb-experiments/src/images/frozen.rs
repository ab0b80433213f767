//! A head that is trained on the features of a frozen vision transformer. There is no augmentation, and no saved model.

use anyhow::{Context, Result, ensure};
use burn::tensor::{Device, Tensor};
use fseb_context::Pool;
use fseb_data::{Dataset, Images, Rows, Seed, Standardiser, Transform};
use fseb_models::{Activation, MlpConfig, VisionTransformer, VisionTransformerConfig};
use fseb_objectives::{Input, to_host};
use fseb_pretrained::PretrainedNetwork;
use ndarray::{Array2, Axis};
use sha2::{Digest, Sha256};

use super::contexts::limited;
use super::pipeline::Inputs;
use super::{Classify, ImageSetup, Sets, Splits};
use crate::classification::{self, Trial};
use crate::classifier::{Classifier, Known};
use crate::contexts::mixture;
use crate::folder::Folder;
use crate::label_smoothing::LabelSmoothing;
use crate::results::Scores;
use crate::run::{Problem, Run};

/// This many images go through the encoder at once.
const BATCH: usize = 16;
/// The features of this many images are kept in one file.
const PART: usize = 512;

pub(super) fn train(
    run: &Run<ImageSetup>,
    sets: Sets,
    pretrained: &PretrainedNetwork,
    config: VisionTransformerConfig,
) -> Result<(Classify, Scores)> {
    let setup = &run.settings.setup;
    let encoder = Encoder::new(run, pretrained, config)?;
    let encoded = |set: &Dataset<Images>| -> Result<_> { Ok(set.with_inputs(encoder.features(set.inputs())?)?) };
    let Splits { train, calibration } = setup.split(sets.train, run.seed)?;
    let (train, calibration) = (encoded(&train)?, encoded(&calibration)?);

    let standardiser = Standardiser::fit(train.inputs().view())?;
    let head = MlpConfig::new(encoder.width, sets.classes.len()).with_hidden(&*setup.head);
    let pool = |_: &str| -> Result<crate::contexts::Boxed<_>> {
        Ok(Box::new(Pool::new(standardiser.standardise(encoder.features(&limited(&(sets.pool)()?)?)?)?)?))
    };
    let fitted = run.fit(&Problem {
        model: &|seed| Ok(head.clone().with_activation(Activation::Relu).init(seed, run.device)?),
        likelihood: LabelSmoothing(setup.label_smoothing.unwrap_or_default()),
        data: &train.with_inputs(standardiser.standardise(train.inputs().clone())?)?,
        contexts: &|| mixture(&run.settings.context, &["cifar-100"], pool).context("with a frozen encoder"),
    })?;

    let known = Known { train: &train, calibration: Some(&calibration) };
    let classifier = Classifier::new(run, fitted, move |features, _| standardiser.standardise(features), &known)?;
    let outside = sets.outside.map(|images| encoder.features(&images)).transpose()?;
    let others = sets.others.iter().map(|(key, images)| Ok((*key, encoder.features(images)?)));
    let others = others.collect::<Result<Vec<_>>>()?;
    let held = &encoded(&sets.held)?;
    let trial = Trial { held, outside: outside.as_ref(), others: &others, calibration: Some(&calibration) };
    let mut scores = classification::score(&classifier, &trial, run.folder)?;
    // These would leave the encoder out, which takes nearly all the time.
    scores.retain(|key, _| !key.starts_with("predict_"));
    Ok((Box::new(move |images| classifier.classify(&encoder.features(images)?)), scores))
}

struct Encoder {
    network: VisionTransformer,
    width: usize,
    inputs: Inputs,
    device: Device,
    /// Where features are kept, for a run that is interrupted and for others with the same images.
    cache: Option<Folder>,
    /// The digest of the weights and the size, with which the name of each file of features begins.
    digest: Sha256,
}

impl Encoder {
    fn new(run: &Run<ImageSetup>, pretrained: &PretrainedNetwork, config: VisionTransformerConfig) -> Result<Self> {
        let side = usize::from(run.settings.setup.side.context("a frozen encoder needs a setup.side")?);
        ensure!(side % config.patch == 0, "setup.side must be a multiple of the encoder's patch, {}", config.patch);
        let mut weights = pretrained.weights.clone();
        let config = config.with_grid(side / config.patch, &mut weights)?;
        let device = run.device.clone().without_autodiff();
        Ok(Self {
            network: config.build(weights.clone(), &device)?,
            width: config.transformer.width,
            inputs: Inputs { side: Some(side), standardiser: Standardiser::new(pretrained.channels) },
            device,
            cache: run.folder.map(|own| Folder::create(own.path("../../features"))).transpose()?,
            digest: Sha256::new_with_prefix(weights.to_safetensors()?),
        })
    }

    fn features(&self, images: &Images) -> Result<Array2<f32>> {
        let mut features = Array2::zeros((0, self.width));
        let bar = fseb_terminal::Bar::new();
        let stage = format!("encoding {} images", images.row_count());
        for part in images.axis_chunks_iter(Axis(0), PART) {
            bar.show(&stage, features.row_count() as f64 / images.row_count() as f64, "");
            features = features.chain_rows(self.cached(&part.to_owned())?)?;
        }
        Ok(features)
    }

    fn cached(&self, images: &Images) -> Result<Array2<f32>> {
        let Some(cache) = &self.cache else { return self.compute(images) };
        let name = hex::encode(self.digest.clone().chain_update(bytes_of(images)).finalize());
        if let Ok(bytes) = std::fs::read(cache.path(&name)) {
            let values = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
            let features = Array2::from_shape_vec((images.row_count(), self.width), values);
            return features.with_context(|| format!("{} is damaged; delete it", cache.path(&name).display()));
        }
        let features = self.compute(images)?;
        cache.write(&name, bytes_of(&features))?;
        Ok(features)
    }

    fn compute(&self, images: &Images) -> Result<Array2<f32>> {
        let mut features = Array2::zeros((0, self.width));
        for batch in images.axis_chunks_iter(Axis(0), BATCH) {
            let inputs = Tensor::<4>::upload(&self.inputs.apply(batch.to_owned(), Seed::new(0))?, &self.device);
            features = features.chain_rows(to_host(self.network.features(inputs)?)?)?;
        }
        Ok(features)
    }
}

fn bytes_of<'a>(values: impl IntoIterator<Item = &'a f32>) -> Vec<u8> {
    values.into_iter().flat_map(|value| value.to_le_bytes()).collect()
}
