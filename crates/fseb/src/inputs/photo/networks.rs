//! The networks of a trained model of photos.

use burn::tensor::{Device, Tensor};
use fseb_data::Images;
use fseb_models::{ImageModel, Mlp, Weights};
use fseb_objectives::{Input, Network, device_of, to_host};

use super::preprocessing::Preprocessing;
use crate::calibration::{FailedChecks, Uncalibrated};
use crate::ensemble::{Ensemble, EnsembleSpec, Purpose, outputs};
use crate::error::{Error, Result};
use crate::task::{Distributions, Task, novelty};

pub(crate) struct PhotoNetworks {
    pub preprocessing: Preprocessing,
    pub predictor: Ensemble<ImageModel>,
    /// The detector sees the features of the predictor's first network.
    pub detector: Option<Ensemble<Mlp>>,
}

impl PhotoNetworks {
    pub(crate) fn load(
        preprocessing: &Preprocessing,
        specs: &[EnsembleSpec],
        weights: &Weights,
        device: &Device,
    ) -> Result<Self> {
        let spec_for = |purpose| specs.iter().find(|spec| spec.purpose == purpose);
        let predictor = spec_for(Purpose::Predictor).ok_or_else(|| Error::Unfit("the model lacks a network".into()))?;
        let predictor = Ensemble::load(predictor, weights, device)?;
        let detector = spec_for(Purpose::Detector).map(|spec| Ensemble::load(spec, weights, device)).transpose()?;
        Ok(Self { preprocessing: preprocessing.clone(), predictor, detector })
    }

    pub(crate) fn weights(&self) -> Result<Weights> {
        let mut weights = Weights::default();
        self.predictor.add_weights_to(&mut weights)?;
        if let Some(detector) = &self.detector {
            detector.add_weights_to(&mut weights)?;
        }
        Ok(weights)
    }

    /// Predicts a batch of pixels in `[0, 1]`.
    pub(crate) fn predict(&self, task: &Task, pixels: Images) -> Result<Uncalibrated> {
        let images = self.preprocessing.standardise(pixels);
        let mut first_features = None;
        let distributions = self.predictor.predict(task, |network| {
            let features = features(network, &images)?;
            if first_features.is_none() {
                first_features = Some(to_host(features.clone())?);
            }
            Ok(to_host(network.apply_head(features))?)
        })?;
        let mut novelty = None;
        if let (Some(detector), Some(features)) = (&self.detector, first_features) {
            let detected = detector.predict(&Task::detection(), |network| outputs(network, &features))?;
            novelty = Some(photo_novelty(&detected));
        }
        let failed_checks = vec![FailedChecks::default(); distributions.nrows()];
        Ok(Uncalibrated { distributions, novelty, failed_checks })
    }
}

/// Computes the features of standardised images.
pub(crate) fn features(network: &ImageModel, images: &Images) -> Result<Tensor<2>> {
    let images = Tensor::<4>::upload(images, &device_of(network)?);
    network.check(&images)?;
    Ok(network.features(images))
}

/// The log-odds that each photo is out of distribution where they favour that, and otherwise 0.
///
/// The detector of photos knows only noise, blanks and unrelated photos. How far a real photo is from those says
/// nothing of how ordinary it is.
pub(crate) fn photo_novelty(distributions: &Distributions) -> Vec<f64> {
    novelty(distributions).into_iter().map(|log_odds| log_odds.max(0.0)).collect()
}
