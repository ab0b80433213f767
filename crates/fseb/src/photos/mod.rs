//! Models of photos: their preprocessing, and prediction.

#[cfg(feature = "train")]
mod adopt;
mod export;
mod files;

use burn::tensor::{Device, Tensor};
use fseb_data::photo::{Unreadable, decode};
use fseb_data::{Images, Seed, to_grey};
use fseb_models::{Architecture, ImageModel, Mlp, ResNetConfig, Stem, Weights};
use fseb_objectives::{Input, Network, device_of, to_host};
use ndarray::{Array2, Array3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

#[cfg(feature = "train")]
pub use adopt::ImageNetworks;
#[cfg(feature = "train")]
pub(crate) use files::class_named;

use crate::calibration::Raw;
use crate::model::manifest::{Manifest, Role};
use crate::model::{Committee, Networks, load_mlp, outputs};
use crate::task::{Pooled, Task};
use crate::{Error, Model, Policy, Prediction, Result};

/// The prediction for a photo, or why it could not be read.
pub type PhotoPrediction = std::result::Result<Prediction, Unreadable>;

/// The sides that a photo may be resized to.
pub(crate) const SIDES: std::ops::RangeInclusive<u32> = 8..=1024;

/// The network and its preprocessing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub architecture: String,
    /// Where its first weights came from, if not from chance. A pretrained ResNet has the ImageNet stem at any size.
    pub pretrained: Option<String>,
    /// Photos are stretched to a square of this side.
    pub side: u32,
    /// Of each channel, on pixels in `[0, 1]`: red, green and blue, or grey alone.
    pub mean: Vec<f32>,
    pub std: Vec<f32>,
}

impl Setup {
    fn is_valid(&self) -> bool {
        SIDES.contains(&self.side) && matches!(self.mean.len(), 1 | 3) && self.std.len() == self.mean.len()
    }

    pub(crate) fn network(&self, classes: usize, seed: Seed, device: &Device) -> Result<ImageModel> {
        let (side, channels) = (self.side as usize, self.mean.len());
        Ok(match self.architecture.parse()? {
            Architecture::ResNet(depth) if self.pretrained.is_some() => {
                ImageModel::ResNet(ResNetConfig::new(depth, Stem::ImageNet, channels, classes).init(seed, device)?)
            }
            other => other.init([side, side, channels], classes, seed, device)?,
        })
    }

    /// The photos that go through a network at once: about as many pixels as 16 of 224×224.
    pub(crate) fn batch(&self) -> usize {
        (800_000 / self.side.pow(2) as usize).clamp(2, 256)
    }

    /// From pixels in `[0, 1]`.
    pub(crate) fn standardise(&self, mut images: Images) -> Images {
        if let ([mean], [std]) = (&self.mean[..], &self.std[..]) {
            return (to_grey(images) - *mean) / *std;
        }
        if !images.is_standard_layout() {
            images = images.as_standard_layout().into_owned();
        }
        let [mean, gain] =
            [[0, 1, 2].map(|channel| self.mean[channel]), [0, 1, 2].map(|channel| self.std[channel].recip())];
        for pixel in images.as_slice_mut().unwrap_or_default().as_chunks_mut::<3>().0 {
            *pixel = [0, 1, 2].map(|channel| (pixel[channel] - mean[channel]) * gain[channel]);
        }
        images
    }

    /// Decoded photos as pixels in `[0, 1]`.
    pub(crate) fn stack<'a>(&self, photos: impl IntoIterator<Item = &'a Array3<u8>>) -> Images {
        let (side, mut values) = (self.side as usize, Vec::new());
        for photo in photos {
            values.extend(photo.as_slice().unwrap_or_default().iter().map(|&value| f32::from(value) / 255.0));
        }
        Images::from_shape_vec((values.len() / (side * side * 3), side, side, 3), values)
            .expect("photos have this size")
    }
}

/// The features of standardised images.
pub(crate) fn features(network: &ImageModel, images: &Images) -> Result<Tensor<2>> {
    Ok(network.features(Tensor::<4>::upload(images, &device_of(network)?)))
}

/// The log-odds of "unfamiliar" where they favour it, and otherwise 0. The detectors of photos know only junk, and how
/// far a real photo is from junk says nothing of it.
pub(crate) fn novelty(pooled: &Pooled) -> Vec<f64> {
    crate::task::novelty(pooled).into_iter().map(|odds| odds.max(0.0)).collect()
}

pub(crate) struct PhotoNetworks {
    setup: Setup,
    networks: Committee<ImageModel>,
    /// They see the features of the first network.
    detectors: Option<Committee<Mlp>>,
}

impl PhotoNetworks {
    pub(crate) fn load(setup: &Setup, manifest: &Manifest, weights: &Weights, device: &Device) -> Result<Self> {
        let roster = |role| manifest.committees.iter().find(|roster| roster.role == role);
        let predictors = roster(Role::Plain).filter(|_| setup.is_valid());
        let predictors = predictors
            .ok_or_else(|| Error::Unfit("the model lacks a network, or has no valid image size or channels".into()))?;
        let network = |weights: &Weights| {
            Ok(weights.load_into(setup.network(manifest.task.outputs(), Seed::new(0), device)?)?)
        };
        let networks = Committee::load(predictors, weights, network)?;
        let width = networks.members[0][0].head().weight.dims()[0];
        let detectors = roster(Role::Detector)
            .map(|roster| Committee::load(roster, weights, |weights| load_mlp(weights, [width, 2], device)));
        Ok(Self { setup: setup.clone(), networks, detectors: detectors.transpose()? })
    }

    pub(crate) fn weights(&self) -> Result<Weights> {
        let mut weights = Weights::default();
        self.networks.add_weights_to(&mut weights)?;
        self.detectors.iter().try_for_each(|detectors| detectors.add_weights_to(&mut weights))?;
        Ok(weights)
    }

    fn raw(&self, task: &Task, images: &Images) -> Result<Raw> {
        let mut first: Option<Array2<f32>> = None;
        let pooled = self.networks.pool(task, |network| {
            let features = features(network, images)?;
            if first.is_none() {
                first = Some(to_host(features.clone())?);
            }
            Ok(to_host(network.apply_head(features))?)
        })?;
        let detected = self.detectors.as_ref().zip(first).map(|(detectors, features)| {
            detectors.pool(&Task::detection(), |detector| outputs(detector, &features)).map(|pooled| novelty(&pooled))
        });
        Ok(Raw { flags: vec![None; pooled.nrows()], novelty: detected.transpose()?, pooled })
    }
}

impl Model {
    /// Predicts encoded photos: the bytes of JPEG, PNG, WebP, GIF, BMP or TIFF files, of any size.
    pub fn predict_photos<B: AsRef<[u8]> + Sync>(&self, photos: &[B], policy: &Policy) -> Result<Vec<PhotoPrediction>> {
        let mut predictions = Vec::with_capacity(photos.len());
        for batch in photos.chunks(self.photos()?.setup.batch()) {
            predictions.extend(self.predict_batch(batch, |bytes, side| decode(bytes.as_ref(), side), policy)?);
        }
        Ok(predictions)
    }

    fn predict_batch<T: Sync>(
        &self,
        batch: &[T],
        read: impl Fn(&T, u32) -> std::result::Result<Array3<u8>, Unreadable> + Sync,
        policy: &Policy,
    ) -> Result<Vec<PhotoPrediction>> {
        let networks = self.photos()?;
        let side = networks.setup.side;
        let decoded: Vec<_> = batch.par_iter().map(|photo| read(photo, side)).collect();
        let images = networks.setup.standardise(networks.setup.stack(decoded.iter().flatten()));
        let mut predictions = match images.is_empty() {
            true => Vec::new().into_iter(),
            false => self.calibrated(networks.raw(&self.manifest.task, &images)?, policy)?.into_iter(),
        };
        Ok(decoded.into_iter().filter_map(|photo| photo.map(|_| predictions.next()).transpose()).collect())
    }

    fn photos(&self) -> Result<&PhotoNetworks> {
        match &self.networks {
            Networks::Photos(photos) => Ok(photos),
            Networks::Table(_) => Err(Error::Unfit("the model takes a table, not photos".into())),
        }
    }
}
