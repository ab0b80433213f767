//! An image network as an [`Encoder`], and the features that it finds in the photos of a training.

use std::ops::Range;

use burn::tensor::{Device, Tensor};
use fseb_data::{Images, Rows, Seed};
use fseb_error::{Error, Result};
use fseb_folds::FoldTrainer;
use fseb_inputs::Preprocessing;
use fseb_models::{ImageModel, ResNetConfig, Stem, VisionTransformer, Weights};
use fseb_objectives::{Input, Network, to_host};
use fseb_predict::image_features;
use fseb_train::Method;
use ndarray::{Array2, Axis};

use super::contexts::{noise_and_blanks, scrambled_photos};
use super::starting_point::StartingPoint;
use super::store::PhotoStore;
use crate::frozen::encoder::{Encoder, EncodingJob};
use crate::frozen::features::{Features, RowCounts};
use fseb_pretrained::{PretrainedKind, PretrainedNetwork};

/// This many pictures of noise and blanks are encoded as context points.
const NOISE_PICTURES: usize = 96;

pub(super) struct Backbone {
    network: BackboneNetwork,
    pub preprocessing: Preprocessing,
}

enum BackboneNetwork {
    Convolutional(Box<ImageModel>),
    Transformer { network: Box<VisionTransformer>, width: usize, device: Device },
}

/// A backbone, and the features that it finds in the photos of a training.
pub(super) struct EncodedPhotos {
    pub backbone: Backbone,
    pub features: Features,
}

impl Encoder for Backbone {
    /// The pixels are in `[0, 1]`.
    type Batch = Images;

    fn width(&self) -> usize {
        match &self.network {
            BackboneNetwork::Convolutional(network) => network.head().weight.dims()[0],
            BackboneNetwork::Transformer { width, .. } => *width,
        }
    }

    fn encode(&self, pixels: Images) -> Result<Array2<f32>> {
        let images = self.preprocessing.standardise(pixels);
        to_host(match &self.network {
            BackboneNetwork::Convolutional(network) => image_features(network, &images)?,
            BackboneNetwork::Transformer { network, device, .. } => {
                network.features(Tensor::<4>::upload(&images, device)).map_err(Error::other)?
            }
        })
        .map_err(Error::other)
    }
}

/// What one batch of the encoding consists of.
enum Pictures {
    Stored(Range<usize>),
    Noise { count: usize },
    Scrambled { count: usize },
}

impl Backbone {
    pub(super) fn convolutional(network: ImageModel, start: &StartingPoint) -> Self {
        Self { network: BackboneNetwork::Convolutional(network.into()), preprocessing: start.preprocessing.clone() }
    }

    /// Builds a pretrained network on a device without autodiff.
    pub(super) fn pretrained(pretrained: &PretrainedNetwork, start: &StartingPoint, device: Device) -> Result<Self> {
        match pretrained.kind {
            PretrainedKind::ResNet(depth) => {
                let network =
                    ResNetConfig::new(depth, Stem::ImageNet, 3, 1).init(Seed::new(0), &device).map_err(Error::other)?;
                let mut weights = pretrained.weights.clone();
                // The pretrained head is for other classes, and no head is needed to compute features.
                weights.insert_all("fc.", Weights::of(&network).map_err(Error::other)?.under("fc."));
                Ok(Self::convolutional(ImageModel::ResNet(weights.load_into(network).map_err(Error::other)?), start))
            }
            PretrainedKind::Transformer(config) => {
                let network = config.build(pretrained.weights.clone(), &device).map_err(Error::other)?.into();
                let network = BackboneNetwork::Transformer { network, width: config.transformer.width, device };
                Ok(Self { network, preprocessing: start.preprocessing.clone() })
            }
        }
    }

    /// Encodes every stored photo, and context points if the method has any. `key` names the checkpoints.
    pub(super) fn encode_store(
        self,
        store: &PhotoStore,
        method: Method,
        key: &str,
        trainer: &FoldTrainer,
    ) -> Result<EncodedPhotos> {
        let training = trainer.plan.training();
        let noise = if method.has_contexts() { NOISE_PICTURES } else { 0 };
        let scrambled = if method.has_contexts() { training.len().clamp(72, 288) } else { 0 };
        let batch_size = self.preprocessing.batch_size();
        let ranges =
            |count: usize| (0..count).step_by(batch_size).map(move |start| start..count.min(start + batch_size));
        let mut batches: Vec<_> = ranges(store.photos.len()).map(Pictures::Stored).collect();
        batches.extend(ranges(noise).map(|range| Pictures::Noise { count: range.len() }));
        batches.extend(ranges(scrambled).map(|range| Pictures::Scrambled { count: range.len() }));

        let make_batch = |number: usize| {
            let seed = trainer.seed.fork("contexts", number);
            Ok(match &batches[number] {
                Pictures::Stored(rows) => store.pixels(rows.clone())?,
                Pictures::Noise { count } => noise_and_blanks(*count, self.preprocessing.side as usize, seed),
                Pictures::Scrambled { count } => scrambled_photos(store, *count, training, seed)?,
            })
        };
        let job = EncodingJob { stage: "embedding photos", key, batches: batches.len(), batch: &make_batch };
        let counts = RowCounts { labelled: store.unrelated_start, unrelated: store.unrelated_rows().len() + noise };
        let features = Features::new(job.run(&self, trainer)?, counts, training);
        Ok(EncodedPhotos { backbone: self, features })
    }

    /// Encodes more pictures than fit one batch.
    pub(super) fn encode_in_batches(&self, pixels: &Images) -> Result<Array2<f32>> {
        let mut features = Array2::zeros((0, self.width()));
        for batch in pixels.axis_chunks_iter(Axis(0), self.preprocessing.batch_size()) {
            features = features.chain_rows(self.encode(batch.to_owned())?)?;
        }
        Ok(features)
    }
}
