//! The networks of a trained model of photos.

use burn::tensor::{Device, Tensor};
use fseb_data::Images;
use fseb_decide::{AnyTask, Distributions, Uncalibrated, novelty};
use fseb_error::{Error, Result};
use fseb_inputs::Preprocessing;
use fseb_models::{ImageModel, Mlp, VisionTransformer, Weights};
use fseb_network::{Input, Network, device_of, to_host};
use ndarray::Array2;

use crate::ensemble::{Ensemble, EnsembleSpec, Purpose, outputs};
use crate::format::encoder::{ENCODER_PREFIX, EncoderSpec};
use crate::neighbours::Neighbours;

pub(crate) struct PhotoNetworks {
    pub preprocessing: Preprocessing,
    classifier: Classifier,
    /// The detector and the neighbours see the features of the encoder, or else of the predictor's first network.
    detector: Option<Ensemble<Mlp>>,
    pub neighbours: Option<Neighbours>,
    /// The heads of the folds, which are kept for saving.
    folds: Option<Ensemble<Mlp>>,
    device: Device,
}

enum Classifier {
    /// Networks that take pixels.
    Whole(Ensemble<ImageModel>),
    /// Networks that take the features of a frozen encoder.
    Heads { encoder: Box<VisionTransformer>, heads: Ensemble<Mlp> },
}

impl PhotoNetworks {
    pub(crate) fn load(
        preprocessing: &Preprocessing,
        encoder: Option<&EncoderSpec>,
        specs: &[EnsembleSpec],
        mut weights: Weights,
        device: &Device,
    ) -> Result<Self> {
        let of_encoder = weights.take_under(ENCODER_PREFIX);
        let weights = &weights;
        let spec_for = |purpose| specs.iter().find(|spec| spec.purpose == purpose);
        let spec = spec_for(Purpose::Predictor).ok_or_else(|| Error::Unfit("the model lacks a network".into()))?;
        let width;
        let classifier = if let Some(EncoderSpec::Photos(config)) = encoder {
            width = config.transformer.width;
            let encoder = config.build(of_encoder, device).map_err(Error::other)?.into();
            Classifier::Heads { encoder, heads: Ensemble::load(spec, weights, device)? }
        } else {
            let whole = Ensemble::<ImageModel>::load(spec, weights, device)?;
            [width, _] = whole.members[0][0].head().weight.dims();
            Classifier::Whole(whole)
        };
        Ok(Self {
            preprocessing: preprocessing.clone(),
            classifier,
            detector: spec_for(Purpose::Detector).map(|spec| Ensemble::load(spec, weights, device)).transpose()?,
            neighbours: Neighbours::load(weights, width, device)?,
            folds: spec_for(Purpose::Folds).map(|spec| Ensemble::load(spec, weights, device)).transpose()?,
            device: device.clone(),
        })
    }

    pub(crate) fn add_weights_to(&self, weights: &mut Weights) -> Result<()> {
        match &self.classifier {
            Classifier::Whole(whole) => whole.add_weights_to(weights)?,
            Classifier::Heads { encoder, heads } => {
                weights.insert_all(ENCODER_PREFIX, encoder.weights());
                heads.add_weights_to(weights)?;
            }
        }
        self.neighbours.iter().try_for_each(|neighbours| neighbours.add_weights_to(weights))?;
        self.detector.iter().chain(&self.folds).try_for_each(|ensemble| ensemble.add_weights_to(weights))
    }

    /// Predicts a batch of pixels in `[0, 1]`, and also returns the features that the neighbours see.
    pub(crate) fn predict(
        &self,
        task: &AnyTask,
        pixels: Images,
        wants_distances: bool,
    ) -> Result<(Uncalibrated, Array2<f32>)> {
        let images = self.preprocessing.standardise(pixels);
        let mut first_features = Array2::zeros((0, 0));
        let distributions = match &self.classifier {
            Classifier::Whole(whole) => whole.predict(task, |network| {
                let features = image_features(network, &images)?;
                if first_features.is_empty() {
                    first_features = to_host(features.clone()).map_err(Error::other)?;
                }
                to_host(network.apply_head(features)).map_err(Error::other)
            })?,
            Classifier::Heads { encoder, heads } => {
                first_features =
                    to_host(encoder.features(Tensor::<4>::upload(&images, &self.device)).map_err(Error::other)?)
                        .map_err(Error::other)?;
                heads.predict(task, |head| outputs(head, &first_features))?
            }
        };
        let mut novelty = None;
        if let Some(detector) = &self.detector {
            let detected = detector.predict(&AnyTask::detection(), |network| outputs(network, &first_features))?;
            novelty = Some(photo_novelty(&detected));
        }
        let neighbours = self.neighbours.as_ref().filter(|_| wants_distances);
        let distances = neighbours.map(|known| known.distances(first_features.view())).transpose()?;
        Ok((Uncalibrated { novelty, distances, ..Uncalibrated::new(distributions) }, first_features))
    }
}

/// Computes the features of standardised images.
pub fn image_features(network: &ImageModel, images: &Images) -> Result<Tensor<2>> {
    let images = Tensor::<4>::upload(images, &device_of(network).map_err(Error::other)?);
    network.check(&images).map_err(Error::other)?;
    Ok(network.features(images))
}

/// The log-odds that each photo is out of distribution where they favour that, and otherwise 0.
///
/// The detector of photos knows only noise, blanks and unrelated photos. How far a real photo is from those says
/// nothing of how ordinary it is.
pub fn photo_novelty(distributions: &Distributions) -> Vec<f64> {
    novelty(distributions).into_iter().map(|log_odds| log_odds.max(0.0)).collect()
}
