//! A trained model, and its saved form.

mod committee;
pub(crate) mod folder;
pub(crate) mod manifest;

use std::fmt;
use std::path::Path;

use burn::tensor::Device;
use fseb_models::Weights;

pub(crate) use committee::{Committee, load_mlp, outputs};
pub use manifest::Summary;
use manifest::{Inputs, Manifest};

use crate::calibration::{Calibration, Raw};
use crate::error::At;
use crate::photos::PhotoNetworks;
use crate::tables::TableNetworks;
use crate::task::Task;
use crate::{Error, Policy, Prediction, Result};

/// A trained and calibrated model, with its preprocessing. It is `Send` and `Sync`, and never touches the network.
pub struct Model {
    pub(crate) manifest: Manifest,
    calibration: Calibration,
    pub(crate) networks: Networks,
    report: Option<String>,
}

pub(crate) enum Networks {
    Table(TableNetworks),
    Photos(PhotoNetworks),
}

impl Model {
    /// Loads a model folder onto the CPU, or onto Burn's default device in a build without the `cpu` feature.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        Self::load_on(folder, &default_device())
    }

    /// Loads a model folder onto any device, whichever it was trained on.
    pub fn load_on(folder: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let folder = folder.as_ref();
        let [manifest, calibration, weights] = folder::read(folder)?;
        let report = std::fs::read_to_string(folder.join(folder::REPORT)).ok();
        match Self::from_bytes_on(&manifest, &calibration, &weights, device) {
            Ok(model) => Ok(Self { report, ..model }),
            Err(Error::File { path, cause }) => Err(cause).at(folder.join(path)),
            Err(other) => Err(other),
        }
    }

    /// As [`load`](Self::load), from the contents of `model.json`, `calibration.json` and `weights.safetensors`.
    pub fn from_bytes(manifest: &[u8], calibration: &[u8], weights: &[u8]) -> Result<Self> {
        Self::from_bytes_on(manifest, calibration, weights, &default_device())
    }

    /// As [`from_bytes`](Self::from_bytes), onto any device.
    pub fn from_bytes_on(manifest: &[u8], calibration: &[u8], weights: &[u8], device: &Device) -> Result<Self> {
        let manifest = Manifest::parse(manifest)?;
        let calibration = serde_json::from_slice(calibration).map_err(manifest::damaged).at(folder::CALIBRATION)?;
        let weights = Weights::from_safetensors(weights).at(folder::WEIGHTS)?;
        Self::assemble(manifest, calibration, &weights, device).at(folder::WEIGHTS)
    }

    pub(crate) fn assemble(
        manifest: Manifest,
        calibration: Calibration,
        weights: &Weights,
        device: &Device,
    ) -> Result<Self> {
        let device = &device.clone().without_autodiff();
        let networks = match &manifest.inputs {
            Inputs::Table(schema) => Networks::Table(TableNetworks::load(schema, &manifest, weights, device)?),
            Inputs::Photos(setup) => Networks::Photos(PhotoNetworks::load(setup, &manifest, weights, device)?),
        };
        Ok(Self { manifest, calibration, networks, report: None })
    }

    /// Writes a new model folder. It appears whole or not at all. A folder that is there must be empty.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        folder::write(folder.as_ref(), &self.files()?, false)
    }

    /// As [`save`](Self::save), but replaces a model that is there. Other files in its folder are kept.
    pub fn save_over(&self, folder: impl AsRef<Path>) -> Result<()> {
        folder::write(folder.as_ref(), &self.files()?, true)
    }

    /// The manifest, the calibration, the weights and any report.
    pub(crate) fn files(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let weights = match &self.networks {
            Networks::Table(networks) => networks.weights()?,
            Networks::Photos(networks) => networks.weights()?,
        };
        let mut files = vec![
            (folder::MANIFEST, serde_json::to_vec_pretty(&self.manifest)?),
            (folder::CALIBRATION, serde_json::to_vec(&self.calibration)?),
            (folder::WEIGHTS, weights.to_safetensors()?),
        ];
        files.extend(self.report.clone().map(|report| (folder::REPORT, report.into_bytes())));
        Ok(files)
    }

    /// The names of the classes, or `None` for a regression.
    pub fn classes(&self) -> Option<&[String]> {
        match &self.manifest.task {
            Task::Classify { classes } => Some(classes),
            Task::Regress { .. } => None,
        }
    }

    /// Whether it takes photos, and not the rows of a table.
    pub fn takes_photos(&self) -> bool {
        matches!(self.networks, Networks::Photos(_))
    }

    /// What training decided, and how the model did on held-out data.
    pub fn summary(&self) -> &Summary {
        &self.manifest.summary
    }

    /// The report of its training, as a self-contained HTML page.
    pub fn report(&self) -> Option<&str> {
        self.report.as_deref()
    }

    /// What it had too few held-out examples to promise under this policy, in words.
    pub fn shortfalls(&self, policy: &Policy) -> Vec<String> {
        self.calibration.shortfalls(&self.manifest.task, policy)
    }

    #[cfg(feature = "train")]
    pub(crate) fn with_report(self, report: String) -> Self {
        Self { report: Some(report), ..self }
    }

    pub(crate) fn calibration(&self) -> &Calibration {
        &self.calibration
    }

    pub(crate) fn calibrated(&self, raw: Raw, policy: &Policy) -> Result<Vec<Prediction>> {
        self.calibration.predict(&self.manifest.task, raw, policy)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("task", &self.manifest.task).finish_non_exhaustive()
    }
}

fn default_device() -> Device {
    std::cfg_select! {
        feature = "cpu" => Device::flex(),
        _ => Device::default(),
    }
}
