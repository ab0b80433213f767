//! A trained model: loading it, saving it, and asking what it is.
//!
//! The modules below add the methods that predict each kind of input.

pub(crate) mod audit;
mod evaluation;
mod export;
mod monitor;
mod photo_files;
pub(crate) mod photo_table;
pub(crate) mod photos;
pub(crate) mod records;
pub(crate) mod table_file;
mod tables;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use burn::tensor::Device;
use fseb_data::table::Wording;
use fseb_models::Weights;

use crate::calibration::{Calibration, Uncalibrated};
use crate::decision::rule::Rule;
use crate::decision::settings::Decision;
use crate::error::{At, Error, Result};
use crate::format::bytes::{ModelBytes, SavedModel};
use crate::format::manifest::{Inputs, Manifest, Summary};
use crate::format::{CALIBRATION_FILE, MANIFEST_FILE, REPORT_FILE, WEIGHTS_FILE, folder};
use crate::inputs::encoder::ENCODER_PREFIX;
use crate::inputs::photo::networks::PhotoNetworks;
use crate::inputs::table::networks::TableNetworks;
use crate::neighbours::NEIGHBOURS_PREFIX;
use crate::prediction::{Policy, Prediction};
use crate::record::{Record, no_record};
use crate::task::Task;

/// A trained and calibrated model, with its preprocessing. It is `Send` and `Sync`, and never touches the network.
/// A clone shares its weights.
#[derive(Clone)]
pub struct Model {
    pub(crate) manifest: Arc<Manifest>,
    calibration: Arc<Calibration>,
    record: Option<Arc<Record>>,
    /// The decision in force, which may differ from that of the manifest.
    rule: Rule,
    networks: Networks,
    /// The tensors of the encoder and the neighbours, which are kept for saving.
    frozen_weights: Arc<Weights>,
    report: Option<Arc<str>>,
    wording: Wording,
}

#[derive(Clone)]
enum Networks {
    Table(Arc<TableNetworks>),
    Photos(Arc<PhotoNetworks>),
}

impl Model {
    /// Loads a model folder onto the CPU, or onto Burn's default device in a build without the `cpu` feature.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        Self::load_on(folder, &default_device())
    }

    /// Loads a model folder onto any device, whichever it was trained on.
    pub fn load_on(folder: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let folder = folder.as_ref();
        let bytes = folder::read(folder)?;
        let report = folder::read_file(folder, REPORT_FILE).ok().map(|bytes| String::from_utf8_lossy(&bytes).into());
        match Self::from_bytes_on(&bytes.manifest, &bytes.calibration, &bytes.weights, device) {
            Ok(model) => Ok(Self { report, ..model }),
            Err(Error::File { path, cause }) => Err(cause).at(folder.join(path)),
            Err(other) => Err(other),
        }
    }

    /// Loads a model as [`load`](Self::load) does, from the contents of `model.json`, `calibration.json` and
    /// `weights.safetensors`.
    pub fn from_bytes(manifest: &[u8], calibration: &[u8], weights: &[u8]) -> Result<Self> {
        Self::from_bytes_on(manifest, calibration, weights, &default_device())
    }

    /// Loads a model as [`from_bytes`](Self::from_bytes) does, onto any device.
    pub fn from_bytes_on(manifest: &[u8], calibration: &[u8], weights: &[u8], device: &Device) -> Result<Self> {
        let saved = SavedModel::from_bytes(manifest, calibration, weights)?;
        match Self::build(saved, device) {
            // This build cannot run the model, which is no fault of its files.
            Err(error @ Error::Setting(_)) => Err(error),
            built => built.at(WEIGHTS_FILE),
        }
    }

    /// Builds the networks of a saved model. A model that was just trained is made this way too, so it is the one that
    /// will be loaded.
    pub(crate) fn build(saved: SavedModel, device: &Device) -> Result<Self> {
        let SavedModel { manifest, calibration, record, mut weights } = saved;
        let device = device.clone().without_autodiff();
        let Manifest { inputs, encoder, ensembles, .. } = &manifest;
        let networks = match inputs {
            Inputs::Table(schema) => {
                Networks::Table(TableNetworks::load(schema, encoder.as_ref(), ensembles, &weights, &device)?.into())
            }
            Inputs::Photos(preprocessing) => Networks::Photos(
                PhotoNetworks::load(preprocessing, encoder.as_ref(), ensembles, &weights, &device)?.into(),
            ),
        };
        let mut frozen_weights = weights.split_off(ENCODER_PREFIX);
        frozen_weights.insert_all("", weights.split_off(NEIGHBOURS_PREFIX));
        let wording = Wording::default();
        Ok(Self {
            rule: Rule::new(manifest.decision.clone(), &manifest.task, record.as_ref(), wording)?,
            manifest: manifest.into(),
            calibration: calibration.into(),
            record: record.map(Arc::new),
            networks,
            frozen_weights: frozen_weights.into(),
            report: None,
            wording,
        })
    }

    /// Returns the contents of the files that [`save`](Self::save) would write, but for the report.
    pub fn to_bytes(&self) -> Result<ModelBytes> {
        let mut weights = match &self.networks {
            Networks::Table(networks) => networks.weights()?,
            Networks::Photos(networks) => networks.weights()?,
        };
        weights.insert_all("", Weights::clone(&self.frozen_weights));
        let manifest = Manifest { decision: self.decision().clone(), ..Manifest::clone(&self.manifest) };
        let calibration = Calibration::clone(&self.calibration);
        SavedModel { manifest, calibration, record: self.record.as_deref().cloned(), weights }.into_bytes()
    }

    /// Writes a new model folder. It appears whole or not at all. A folder that is there must be empty.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        folder::write(folder.as_ref(), &self.files()?, false, self.wording)
    }

    /// Saves as [`save`](Self::save) does, but replaces a model that is there. Other files in its folder are kept.
    pub fn save_over(&self, folder: impl AsRef<Path>) -> Result<()> {
        folder::write(folder.as_ref(), &self.files()?, true, self.wording)
    }

    /// The name and the bytes of each file of the model's folder.
    pub(crate) fn files(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let ModelBytes { manifest, calibration, weights } = self.to_bytes()?;
        let mut files = vec![(MANIFEST_FILE, manifest), (CALIBRATION_FILE, calibration), (WEIGHTS_FILE, weights)];
        if let Some(report) = &self.report {
            files.push((REPORT_FILE, report.as_bytes().to_vec()));
        }
        Ok(files)
    }

    /// The names of the classes, or `None` for a regression.
    pub fn classes(&self) -> Option<&[String]> {
        match &self.manifest.task {
            Task::Classify { classes } => Some(classes),
            Task::Regress { .. } => None,
        }
    }

    /// Whether the model takes photos, and not the rows of a table.
    pub fn takes_photos(&self) -> bool {
        matches!(self.networks, Networks::Photos(_))
    }

    /// What training decided, and how the model did on held-out data.
    pub fn summary(&self) -> &Summary {
        &self.manifest.summary
    }

    /// The report of the model's training, as a self-contained HTML page.
    pub fn report(&self) -> Option<&str> {
        self.report.as_deref()
    }

    /// How the model turns its predictions into decisions.
    pub fn decision(&self) -> &Decision {
        &self.rule.decision
    }

    /// Returns the same model with another decision, which it keeps if it is saved.
    ///
    /// If the held-out examples cannot keep the bound on errors, the model abstains on every input, and
    /// [`shortfalls`](Self::shortfalls) names the lowest bound that they can keep.
    pub fn deciding(&self, decision: Decision) -> Result<Self> {
        if decision == *self.decision() {
            return Ok(self.clone());
        }
        let rule = Rule::new(decision, &self.manifest.task, self.record.as_deref(), self.wording)?;
        Ok(Self { rule, ..self.clone() })
    }

    /// Returns the same model, with its decision [overruled](Decision::overruled_by). A caller who names an abstain rate
    /// wants it to apply, so `by_rate` first drops the model's own bound on errors and cost of abstaining.
    pub fn overruled(&self, by: Decision, by_rate: bool) -> Result<Self> {
        if by_rate && by != by.clone().abstaining_by_rate() {
            let [rate, bound, cost] = ["abstain_rate", "max_error", "abstain_cost"].map(|name| self.wording.name(name));
            return Err(Error::Setting(format!("{rate} does not go with {bound} or {cost}, which take its place")));
        }
        let own = if by_rate { self.decision().clone().abstaining_by_rate() } else { self.decision().clone() };
        self.deciding(own.overruled_by(by))
    }

    /// The policy that the command and the server use unless they are told otherwise.
    pub fn default_policy(&self) -> Policy {
        self.manifest.policy.map_or_else(Policy::default, Policy::from)
    }

    /// Returns the same model with another [`default_policy`](Self::default_policy), which it keeps if it is saved.
    pub fn with_default_policy(&self, policy: Policy) -> Result<Self> {
        policy.check()?;
        let policy = Some(policy.into()).filter(|&saved| saved != Policy::default().into());
        Ok(Self { manifest: Manifest { policy, ..Manifest::clone(&self.manifest) }.into(), ..self.clone() })
    }

    /// Makes the errors of [`deciding`](Self::deciding) and of saving name their settings in this way.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        Self { wording, ..self }
    }

    /// Gives the model this report. One that is made from bytes has none.
    #[must_use]
    pub fn with_report(self, report: &str) -> Self {
        Self { report: Some(report.into()), ..self }
    }

    /// Says in words what the model had too few held-out examples to promise under this policy and its decision.
    pub fn shortfalls(&self, policy: &Policy) -> Vec<String> {
        let mut shortfalls = self.calibration.shortfalls(&self.manifest.task, &self.rule.underlying(policy));
        shortfalls.extend(self.rule.shortfall.clone());
        shortfalls
    }

    /// `purpose` says what the record is needed for, in case there is none.
    pub(crate) fn record(&self, purpose: &str) -> Result<&Record> {
        self.record.as_deref().ok_or_else(|| no_record(purpose))
    }

    /// Checks the policy's ranges, and that the model can do what it asks.
    pub fn check(&self, policy: &Policy) -> Result<()> {
        policy.check()?;
        if policy.explain {
            self.record("an explanation")?;
        }
        Ok(())
    }

    /// Calibrates the outputs of the networks, and applies the decision to them.
    fn calibrate(&self, outputs: Uncalibrated, policy: &Policy) -> Result<Vec<Prediction>> {
        self.check(policy)?;
        let mut predictions = self.calibration.predict(&self.manifest.task, outputs, &self.rule.underlying(policy))?;
        self.rule.apply(&mut predictions, policy, self.calibration.width_factor());
        Ok(predictions)
    }

    pub(crate) fn table_networks(&self) -> Result<&TableNetworks> {
        match &self.networks {
            Networks::Table(networks) => Ok(networks),
            Networks::Photos(_) => Err(Error::Unfit("the model takes photos, not a table".into())),
        }
    }

    fn photo_networks(&self) -> Result<&PhotoNetworks> {
        match &self.networks {
            Networks::Photos(networks) => Ok(networks),
            Networks::Table(_) => Err(Error::Unfit("the model takes a table, not photos".into())),
        }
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
