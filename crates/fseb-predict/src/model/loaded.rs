//! A trained model: loading it, saving it, and asking what it is.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use burn::tensor::Device;
use fseb_decide::{Decider, Decision, Policy, Summary, Suspect};
use fseb_error::{At, Error, Result};
use fseb_inputs::with_known_spellings;
use fseb_message::{Message, message};
use fseb_metrics::Promise;
use fseb_models::Weights;
use fseb_network::Backend;

use crate::format::bytes::{ModelBytes, SavedModel};
use crate::format::folder::write_folder;
use crate::format::manifest::{Inputs, Manifest};
use crate::format::{CALIBRATION_FILE, MANIFEST_FILE, REPORT_FILE, WEIGHTS_FILE};
use crate::photo::predictor::PhotoPredictor;
use crate::predictor::Predictor;
use crate::request::Request;
use crate::table::description::{ColumnDescription, column_descriptions};
use crate::table::predictor::TablePredictor;

/// A trained and calibrated model, with its preprocessing. It is `Send` and `Sync`, and never touches the network.
/// A clone shares its weights.
#[derive(Clone)]
pub struct Model {
    pub(super) manifest: Arc<Manifest>,
    /// This has the decision in force, which may differ from that of the manifest.
    pub(super) decider: Decider,
    pub(super) predictor: Arc<dyn Predictor>,
    default_policy: Policy,
    report: Option<Arc<str>>,
}

impl SavedModel {
    /// Builds the networks on a device, whichever they were trained on. A model that was just trained is made this way
    /// too, so it is the one that will be loaded.
    pub fn build(self, device: &Device) -> Result<Model> {
        let Self { manifest, calibrated, weights, report, folder } = self;
        let predictor = match predictor_of(&manifest, weights, &device.clone().without_autodiff()) {
            // This build cannot run the model, which is no fault of its files.
            Err(error @ Error::Setting(_)) => return Err(error),
            built => built.at(folder.join(WEIGHTS_FILE))?,
        };
        let decider = Decider::of(manifest.task.clone(), calibrated).at(folder.join(CALIBRATION_FILE))?;
        let decider = decider.deciding(with_known_spellings(manifest.decision.clone(), &manifest.task));
        Ok(Model {
            decider: decider.at(folder.join(MANIFEST_FILE))?,
            default_policy: manifest.policy.map_or_else(Policy::default, Policy::from),
            manifest: manifest.into(),
            predictor,
            report: report.map(Arc::from),
        })
    }
}

fn predictor_of(manifest: &Manifest, weights: Weights, device: &Device) -> Result<Arc<dyn Predictor>> {
    Ok(match &manifest.inputs {
        Inputs::Table(schema) => Arc::new(TablePredictor::load(schema, manifest, weights, device)?),
        Inputs::Photos(preprocessing) => Arc::new(PhotoPredictor::load(preprocessing, manifest, weights, device)?),
    })
}

/// The CPU, or in a build without that backend, the first that it has.
fn default_device() -> Result<Device> {
    Backend::default().device().map_err(Error::other)
}

impl Model {
    /// Loads a model folder onto the default [`Backend`]. [`SavedModel::build`] takes any other device.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        SavedModel::read(folder)?.build(&default_device()?)
    }

    /// Loads a model as [`load`](Self::load) does, from the contents of `model.json`, `calibration.json` and
    /// `weights.safetensors`.
    pub fn from_bytes(manifest: &[u8], calibration: &[u8], weights: &[u8]) -> Result<Self> {
        SavedModel::from_bytes(manifest, calibration, weights)?.build(&default_device()?)
    }

    /// Returns the contents of the files that [`save`](Self::save) would write, but for the report.
    pub fn to_bytes(&self) -> Result<ModelBytes> {
        self.to_saved()?.into_bytes()
    }

    /// Returns its parts, but for the report.
    pub fn to_saved(&self) -> Result<SavedModel> {
        let policy = Some(self.default_policy.into()).filter(|&saved| saved != Policy::default().into());
        let manifest = Manifest { decision: self.decision().clone(), policy, ..Manifest::clone(&self.manifest) };
        Ok(SavedModel::new(manifest, self.decider.calibrated().clone(), self.weights()?))
    }

    /// The names of the columns that hold another model's predictions, if this one only calibrates those.
    pub fn given_columns(&self) -> Vec<&str> {
        self.columns().iter().take(self.manifest.given_columns()).map(|column| column.name).collect()
    }

    /// The tensors of every network.
    pub(super) fn weights(&self) -> Result<Weights> {
        let mut weights = Weights::default();
        self.predictor.add_weights_to(&mut weights)?;
        Ok(weights)
    }

    /// Writes a new model folder. It appears whole or not at all. A folder that is there must be empty.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.write(folder, false)
    }

    /// Writes a model folder, whole or not at all. If it `may_replace` a model that is there, other files in that folder
    /// are kept.
    pub fn write(&self, folder: impl AsRef<Path>, may_replace: bool) -> Result<()> {
        let mut files = self.to_bytes()?.into_files();
        files.extend(self.report().map(|report| (REPORT_FILE, report.into())));
        write_folder(folder.as_ref(), &files, may_replace)
    }

    /// The names of the classes, or `None` for a model of a number or of tags.
    pub fn classes(&self) -> Option<&[String]> {
        self.manifest.task.classes()
    }

    /// The names of the tags, if the model predicts tags.
    pub fn tags(&self) -> Option<&[String]> {
        self.manifest.task.tags()
    }

    /// Whether the model takes photos, and not the rows of a table.
    pub fn takes_photos(&self) -> bool {
        self.photo_side().is_some()
    }

    /// The side of the square that a model of photos takes.
    pub fn photo_side(&self) -> Option<u32> {
        self.manifest.inputs.photos().map(|preprocessing| preprocessing.side)
    }

    /// Describes the columns that a model of a table reads.
    pub fn columns(&self) -> Vec<ColumnDescription<'_>> {
        self.manifest.inputs.schema().map(column_descriptions).unwrap_or_default()
    }

    /// The name of the column that a model of a table predicts.
    pub fn target(&self) -> Option<&str> {
        self.manifest.inputs.schema().map(|schema| schema.target.as_str())
    }

    /// What training decided, and how the model did on held-out data.
    pub fn summary(&self) -> &Summary {
        &self.manifest.summary
    }

    /// The name of the validation file or folder, if training had one. The held-out examples are then all from there.
    pub fn validation_file(&self) -> Option<&str> {
        let path = self.manifest.config["given"]["validation"].as_str()?;
        path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next()
    }

    /// The report of the model's training, as a self-contained HTML page.
    pub fn report(&self) -> Option<&str> {
        self.report.as_deref()
    }

    /// Gives the model this report. One that is made from bytes has none.
    #[must_use]
    pub fn with_report(self, report: &str) -> Self {
        Self { report: Some(report.into()), ..self }
    }

    /// Ranks the held-out training examples, the most suspect first. Under cross-validation those are all of them.
    pub fn audit(&self) -> Result<Vec<Suspect>> {
        Ok(self.decider.audit()?)
    }

    /// All that lies between its networks and its answers.
    pub fn decider(&self) -> &Decider {
        &self.decider
    }

    /// How the model turns its predictions into decisions.
    pub fn decision(&self) -> &Decision {
        self.decider.decision()
    }

    /// Returns the same model with another decision, which it keeps if it is saved.
    ///
    /// If the held-out examples cannot keep the bound on errors, the model abstains on every input, and
    /// [`shortfalls`](Self::shortfalls) names the lowest bound that they can keep.
    pub fn deciding(&self, decision: Decision) -> Result<Self> {
        let decider = self.decider.deciding(with_known_spellings(decision, &self.manifest.task))?;
        Ok(Self { decider, ..self.clone() })
    }

    /// The policy that applies unless a request says otherwise.
    pub fn default_policy(&self) -> Policy {
        self.default_policy
    }

    /// Returns the same model with the decision and the policy that this request asks for, which it keeps if it is saved.
    pub fn with_defaults(&self, request: &Request) -> Result<Self> {
        request.check()?;
        if self.tags().is_some() && request.sets == Some(Promise::PerClass) {
            let why = " is for a model of classes, and the sets of this one keep their coverage over all inputs";
            return Err(Error::Setting(message![Message::setting_with_value("sets", "per-class"), why]));
        }
        let default_policy = request.policy_over(self.default_policy).with_explanations(false);
        Ok(Self { default_policy, ..self.deciding(request.decision_over(self.decision().clone()))? })
    }

    /// Says in words what the model had too few held-out examples to promise, under its decision and its default policy.
    pub fn shortfalls(&self) -> Vec<String> {
        self.decider.shortfalls(&self.default_policy)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("task", &self.manifest.task).finish_non_exhaustive()
    }
}
