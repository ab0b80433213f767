//! Making a model from networks that were trained by other means.

use fseb_data::{Dataset, Images, Rows, Source, Standardiser};
use fseb_models::{Architecture, ImageModel, ImageModelConfig, NetworkSpec, Stem, Weights};
use fseb_objectives::{Network, device_of};

use crate::calibration::{Calibration, FailedChecks, Uncalibrated, UncertaintyRule};
use crate::decision::settings::Decision;
use crate::ensemble::{Encoding, Ensemble, EnsembleSpec, Purpose};
use crate::error::{Error, Result};
use crate::format::bytes::SavedModel;
use crate::format::manifest::{Inputs, Manifest, Summary};
use crate::inputs::photo::networks::PhotoNetworks;
use crate::inputs::photo::preprocessing::{Preprocessing, SIDES};
use crate::model::Model;
use crate::task::{Distributions, Target, Task};

/// Networks of the zoo that you trained yourself, on square images in grey or RGB.
#[derive(Debug, Clone)]
#[must_use]
pub struct ImageNetworks {
    architecture: Architecture,
    networks: Vec<ImageModel>,
    standardiser: Standardiser,
    pretrained: Option<String>,
}

impl ImageNetworks {
    /// Takes networks that [`Architecture::init`] made, and whose probabilities are to be averaged. `standardiser`
    /// turns pixels in `[0, 1]` into their inputs.
    pub fn new(architecture: Architecture, networks: Vec<ImageModel>, standardiser: Standardiser) -> Self {
        Self { architecture, networks, standardiser, pretrained: None }
    }

    /// Says that they are ResNets with the ImageNet stem, which began as the pretrained weights of this name.
    pub fn pretrained(self, name: impl Into<String>) -> Self {
        Self { pretrained: Some(name.into()), ..self }
    }

    /// Makes a model that can be saved, and predicts photos. It abstains by entropy alone, since it has no detector.
    ///
    /// `held_out` sets its temperature, prediction sets and threshold. Its images are in `[0, 1]` and of the size that
    /// the networks take, and must not have been trained on.
    pub fn calibrate(self, classes: Vec<String>, held_out: &Dataset<Images>) -> Result<Model> {
        let preprocessing = self.preprocessing_for(held_out.inputs())?;
        let count = classes.len();
        let Some(first) = self.networks.first().filter(|first| first.head().weight.dims()[1] == count) else {
            return Err(Error::Unfit(format!("there must be a network, with an output for each of {count} classes")));
        };
        let device = device_of(first)?.without_autodiff();
        let task = Task::Classify { classes };

        let mut network = ImageModelConfig::new(self.architecture, preprocessing.shape(), count);
        if self.pretrained.is_some() {
            network = network.with_stem(Stem::ImageNet);
        }
        // The networks are the draws of a single member, so they share its temperature of 1.
        let single = EnsembleSpec::single("plain", Purpose::Predictor, Encoding::Pixels, NetworkSpec::Image(network));
        let spec = EnsembleSpec { draws: self.networks.len(), ..single };
        let mut weights = Weights::default();
        Ensemble { spec: spec.clone(), members: vec![self.networks] }.add_weights_to(&mut weights)?;
        let ensembles = vec![spec];

        let networks = PhotoNetworks::load(&preprocessing, None, &ensembles, &weights, &device)?;
        let outputs = predict_in_batches(&networks, &task, held_out.inputs())?;
        let targets: Vec<_> = held_out.targets().iter().map(|&class| Target::Class(class)).collect();
        let calibration = Calibration::fit(&task, &outputs, &targets, UncertaintyRule::default())?;

        let note = format!("trained by other means, and calibrated on {} images", held_out.examples());
        let manifest = Manifest {
            task,
            inputs: Inputs::Photos(preprocessing),
            pretrained: self.pretrained,
            encoder: None,
            photo_columns: None,
            ensembles,
            summary: Summary { notes: vec![note], ..Summary::default() },
            config: serde_json::Value::Null,
            fingerprint: String::new(),
            decision: Decision::default(),
            pretrained_commit: None,
            policy: None,
        };
        Model::build(SavedModel { manifest, calibration, record: None, weights }, &device)
    }

    fn preprocessing_for(&self, images: &Images) -> Result<Preprocessing> {
        let (_, height, width, channels) = images.dim();
        let preprocessing = Preprocessing {
            side: u32::try_from(height).unwrap_or(u32::MAX),
            mean: self.standardiser.mean().iter().map(|&mean| mean as f32).collect(),
            std: self.standardiser.std().iter().map(|&std| std as f32).collect(),
        };
        if !preprocessing.is_valid() || preprocessing.shape() != [height, width, channels] {
            let (least, most) = SIDES.into_inner();
            return Err(Error::Unfit(format!(
                "the images are {height}×{width}×{channels}, but must be squares of {least} to {most} pixels with the \
                 standardiser's channels, one or three"
            )));
        }
        Ok(preprocessing)
    }
}

fn predict_in_batches(networks: &PhotoNetworks, task: &Task, images: &Images) -> Result<Uncalibrated> {
    let rows: Vec<_> = (0..images.row_count()).collect();
    let mut distributions = Distributions::zeros((0, task.outputs()));
    for batch in rows.chunks(networks.preprocessing.batch_size()) {
        distributions =
            distributions.chain_rows(networks.predict(task, images.take_rows(batch)?, false)?.0.distributions)?;
    }
    Ok(Uncalibrated {
        distributions,
        novelty: None,
        distances: None,
        failed_checks: vec![FailedChecks::default(); rows.len()],
    })
}
