//! A model from networks that were trained by other means.

use fseb_data::{Dataset, Images, Rows, Source, Standardiser};
use fseb_models::{Architecture, ImageModel, Weights};
use fseb_objectives::{Network, device_of};

use super::{PhotoNetworks, SIDES, Setup};
use crate::calibration::Calibration;
use crate::model::Committee;
use crate::model::manifest::{FORMAT_VERSION, Inputs, Manifest, Role, Roster};
use crate::task::Task;
use crate::{Error, Model, Result, Summary};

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
    /// Networks that [`Architecture::init`] made, and whose probabilities are to be averaged. `standardiser` turns
    /// pixels in `[0, 1]` into their inputs.
    pub fn new(architecture: Architecture, networks: Vec<ImageModel>, standardiser: Standardiser) -> Self {
        Self { architecture, networks, standardiser, pretrained: None }
    }

    /// Says that they are ResNets with the ImageNet stem, which began as the pretrained weights of this name.
    pub fn pretrained(self, name: impl Into<String>) -> Self {
        Self { pretrained: Some(name.into()), ..self }
    }

    /// A model that can be saved, and predicts photos. It abstains by entropy alone, since it has no detector of junk.
    ///
    /// `held_out` sets its temperature, prediction sets and threshold. Its images are in `[0, 1]` and of the size that
    /// the networks take, and must not have been trained on.
    pub fn calibrate(self, classes: Vec<String>, held_out: &Dataset<Images>) -> Result<Model> {
        let Self { architecture, networks, standardiser, pretrained } = self;
        let [mean, std] =
            [standardiser.mean(), standardiser.std()].map(|all| all.iter().map(|&it| it as f32).collect());
        let (_, height, width, channels) = held_out.inputs().dim();
        let side = u32::try_from(height).unwrap_or(u32::MAX);
        let setup = Setup { architecture: architecture.to_string(), pretrained, side, mean, std };
        if height != width || channels != setup.mean.len() || !setup.is_valid() {
            let (least, most) = SIDES.into_inner();
            return Err(Error::Unfit(format!(
                "the images are {height}×{width}×{channels}, but must be squares of {least} to {most} pixels with the \
                 standardiser's channels, one or three"
            )));
        }
        let Some(first) = networks.first().filter(|first| first.head().weight.dims()[1] == classes.len()) else {
            return Err(Error::Unfit(format!(
                "there must be a network, with an output for each of {} classes",
                classes.len()
            )));
        };
        let device = device_of(first)?.without_autodiff();

        let roster = Roster { role: Role::Plain, share: 1.0, draws: networks.len(), temperatures: vec![1.0] };
        let mut weights = Weights::default();
        Committee { roster: roster.clone(), members: vec![networks] }.add_weights_to(&mut weights)?;
        let note = format!("trained by other means, and calibrated on {} images", held_out.examples());
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            task: Task::Classify { classes },
            inputs: Inputs::Photos(setup.clone()),
            committees: vec![roster],
            summary: Summary { notes: vec![note], ..Summary::default() },
            config: serde_json::Value::Null,
            fingerprint: String::new(),
        };
        let loaded = PhotoNetworks::load(&setup, &manifest, &weights, &device)?;
        let raw = |rows: &[usize]| loaded.raw(&manifest.task, &setup.standardise(held_out.inputs().take_rows(rows)?));
        let rows = Vec::from_iter(0..held_out.examples());
        let mut all = raw(&rows[..1])?;
        for rows in rows[1..].chunks(setup.batch()) {
            all.pooled = all.pooled.chain_rows(raw(rows)?.pooled)?;
        }
        let targets = Vec::from_iter(held_out.targets().iter().map(|&class| class as f32));
        let calibration = Calibration::fit(&manifest.task, &all, &targets)?;
        Model::assemble(manifest, calibration, &weights, &device)
    }
}
