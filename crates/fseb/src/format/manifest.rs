//! The contents of `model.json`. Any change to these types is a change of the format.

use fseb_models::{NetworkSpec, Weights};
use serde::{Deserialize, Serialize};

use crate::decision::settings::Decision;
use crate::ensemble::{Encoding, EnsembleSpec, Purpose};
use crate::inputs::encoder::EncoderSpec;
use crate::inputs::photo::preprocessing::Preprocessing;
use crate::inputs::photo::table::PhotoColumns;
use crate::inputs::table::schema::Schema;
use crate::prediction::SavedPolicy;
use crate::scores::Scores;
use crate::task::Task;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub task: Task,
    pub inputs: Inputs,
    /// The name of the pretrained weights that the predictor began with, if it had any.
    pub pretrained: Option<String>,
    /// The commit of those weights, if they came from the hub.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pretrained_commit: Option<String>,
    pub ensembles: Vec<EnsembleSpec>,
    pub summary: Summary,
    /// The settings as they were given, and the recipes that were made from them. Predicting does not read them.
    pub config: serde_json::Value,
    /// A digest of the settings and the data, by which a resumed training knows its own model.
    pub fingerprint: String,
    /// The columns of the table that labelled the photos, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub photo_columns: Option<PhotoColumns>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoder: Option<EncoderSpec>,
    #[serde(default, skip_serializing_if = "Decision::is_default")]
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<SavedPolicy>,
}

/// The kind of input that a model takes, and how it is prepared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Inputs {
    Table(Schema),
    Photos(Preprocessing),
}

/// What training decided, and how the model did.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// What was made of the data, what was chosen and why, in words.
    pub notes: Vec<String>,
    /// What may make the model or its scores misleading.
    pub warnings: Vec<String>,
    /// The scores under the default [`Policy`](crate::Policy) and the decision of training, on examples that neither trained nor calibrated the
    /// networks that predicted them.
    pub scores: Scores,
    /// The scores of ignoring the inputs, and predicting the frequencies of the classes or the target's mean and spread.
    pub baseline: Scores,
    /// The accuracy or the RMSE of a linear model on the same inputs of a table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linear: Option<Scores>,
    /// The columns of a table, the most important first. Each has the share by which the held-out log loss or squared
    /// error grows when its values are shuffled between the rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub importance: Vec<(String, f64)>,
}

impl Manifest {
    /// Checks that the parts fit together and fit the `weights`, and otherwise says what is wrong. This comes before any
    /// network is built, so that a damaged size cannot use up the memory.
    pub(super) fn check(&self, weights: &Weights) -> Result<(), String> {
        let has_predictor = self.ensembles.iter().any(|spec| spec.purpose == Purpose::Predictor);
        let has_members = self.ensembles.iter().all(|spec| spec.draws > 0 && !spec.temperatures.is_empty());
        if !has_predictor || !has_members || self.task.outputs() < 2 {
            return Err("it lacks networks or classes".into());
        }
        if matches!(&self.inputs, Inputs::Photos(preprocessing) if !preprocessing.is_valid()) {
            return Err("it has no valid image size or channels".into());
        }
        if matches!(&self.inputs, Inputs::Table(schema) if !schema.is_valid()) {
            return Err("a column has more common categories than categories".into());
        }
        if matches!(&self.task, Task::Regress { bins: Some(bins), .. } if bins.bins.is_empty()) {
            return Err("its target has no bins".into());
        }
        if !self.has_fitting_encoder() {
            return Err("its encoder does not suit its inputs".into());
        }
        for spec in &self.ensembles {
            if !self.suits_inputs(spec) || !self.suits_task(spec) {
                return Err(format!("the ensemble {:?} does not suit the model's inputs and task", spec.name));
            }
            if matches!(&spec.network, NetworkSpec::Mlp(config) if config.parameters() != values_per_network(spec, weights))
            {
                return Err(format!(
                    "the networks of the ensemble {:?} are not of the size of their weights",
                    spec.name
                ));
            }
        }
        Ok(())
    }

    fn has_fitting_encoder(&self) -> bool {
        match (&self.inputs, &self.encoder) {
            (Inputs::Table(schema), None) => schema.texts.is_empty(),
            (Inputs::Table(schema), Some(EncoderSpec::Text(encoder))) => {
                schema.texts.iter().all(|column| column.mean.len() == encoder.network.transformer.width)
            }
            (Inputs::Photos(_), None) => true,
            (Inputs::Photos(photos), Some(EncoderSpec::Photos(encoder))) => {
                photos.shape() == [encoder.side(), encoder.side(), 3]
            }
            _ => false,
        }
    }

    fn suits_inputs(&self, spec: &EnsembleSpec) -> bool {
        let shape = spec.network.input_shape();
        match (&self.inputs, spec.encoding) {
            (Inputs::Table(schema), Encoding::Plain | Encoding::Binned | Encoding::Embedded | Encoding::Undated) => {
                shape == [schema.width(spec.encoding)]
            }
            (Inputs::Photos(preprocessing), Encoding::Pixels) => {
                spec.purpose == Purpose::Predictor && shape == preprocessing.shape()
            }
            (Inputs::Photos(_), Encoding::Features) => spec.purpose == Purpose::Detector || self.encoder.is_some(),
            _ => false,
        }
    }

    fn suits_task(&self, spec: &EnsembleSpec) -> bool {
        match spec.purpose {
            Purpose::Predictor => spec.network.outputs() == self.task.outputs(),
            Purpose::Detector => spec.network.outputs() == Task::detection().outputs(),
        }
    }
}

/// Counts the values in the tensors of an ensemble's first network.
fn values_per_network(spec: &EnsembleSpec, weights: &Weights) -> usize {
    let prefix = spec.prefix(0, 0);
    weights.iter().filter(|(name, _)| name.starts_with(&prefix)).map(|(_, values)| values.len()).sum()
}
