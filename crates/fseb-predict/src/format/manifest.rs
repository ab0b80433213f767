//! The contents of `model.json`. Any change to these types is a change of the format.

use fseb_decide::{AnyTask, Decision, SavedPolicy, Summary};
use fseb_error::Result;
use fseb_inputs::{Encoding, Given, PhotoColumns, Preprocessing, Schema, SeenExamples};
use fseb_models::{NetworkSpec, Weights};
use serde::{Deserialize, Serialize};

use super::encoder::EncoderSpec;
use crate::ensemble::{EnsembleSpec, Purpose};

/// All of a model but its calibration and its weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// What it predicts.
    pub task: AnyTask,
    /// What it predicts from.
    pub inputs: Inputs,
    /// The name of the pretrained weights that the predictor began with, if it had any.
    pub pretrained: Option<String>,
    /// The commit of those weights, if they came from the hub.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pretrained_commit: Option<String>,
    /// Its predictor, and any detector.
    pub ensembles: Vec<EnsembleSpec>,
    /// What training decided, and how the model did.
    pub summary: Summary,
    /// The settings as they were given, and the recipes that were made from them. Predicting does not read them.
    pub config: serde_json::Value,
    /// A digest of the settings and the data, by which a resumed training knows its own model.
    pub fingerprint: String,
    /// The columns of the table that labelled the photos, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub photo_columns: Option<PhotoColumns>,
    /// Its frozen encoder, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoder: Option<EncoderSpec>,
    /// How it turns predictions into decisions.
    #[serde(default, skip_serializing_if = "Decision::is_default")]
    pub decision: Decision,
    /// Its default policy, unless that is the usual one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<SavedPolicy>,
    /// If it has no predictor, the first columns of its table hold the predictions of another model, in this form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<Given>,
    /// The examples of its training. A model of an earlier format does not know them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub examples: Option<SeenExamples>,
    /// The same examples, in the folds of the networks for new keys.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub examples_of_new_keys: Option<SeenExamples>,
}

/// The kind of input that a model takes, and how it is prepared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Inputs {
    /// The rows of a table, which may have text.
    Table(Schema),
    /// Photos.
    Photos(Preprocessing),
}

impl Inputs {
    /// What the model knows of its columns, if it takes a table.
    pub fn schema(&self) -> Option<&Schema> {
        if let Self::Table(schema) = self { Some(schema) } else { None }
    }

    /// How the model prepares photos, if it takes those.
    pub fn photos(&self) -> Option<&Preprocessing> {
        if let Self::Photos(preprocessing) = self { Some(preprocessing) } else { None }
    }
}

impl Manifest {
    /// Describes a model that has nothing but these ensembles.
    pub fn new(task: AnyTask, inputs: Inputs, ensembles: Vec<EnsembleSpec>) -> Self {
        Self {
            task,
            inputs,
            pretrained: None,
            pretrained_commit: None,
            ensembles,
            summary: Summary::default(),
            config: serde_json::Value::Null,
            fingerprint: String::new(),
            photo_columns: None,
            encoder: None,
            decision: Decision::default(),
            policy: None,
            given: None,
            examples: None,
            examples_of_new_keys: None,
        }
    }

    /// The first ensemble with this purpose.
    pub fn ensemble_for(&self, purpose: Purpose) -> Option<&EnsembleSpec> {
        self.ensembles.iter().find(|spec| spec.purpose == purpose)
    }

    /// The number of columns that hold [given](Self::given) predictions.
    pub fn given_columns(&self) -> usize {
        self.given.map_or(0, |_| self.task.classes().map_or(1, <[_]>::len))
    }

    /// The schema of the networks, which do not see given predictions.
    pub(crate) fn schema_of_networks(&self, whole: &Schema) -> Schema {
        Schema { features: whole.features[self.given_columns()..].to_vec(), ..whole.clone() }
    }

    /// Whether its given predictions, if it has any, fit its task and its table.
    fn has_fitting_given(&self) -> bool {
        let Some(given) = self.given else { return true };
        let has_columns = |schema: &Schema| schema.features.len() >= self.given_columns();
        let is_of_task = match &self.task {
            AnyTask::Classify(_) => given != Given::Number,
            AnyTask::Regress(task) => given == Given::Number && task.bins.is_none(),
            AnyTask::Tags(_) => false,
        };
        let is_valid = |schema: &Schema| has_columns(schema) && self.schema_of_networks(schema).is_valid();
        is_of_task && self.inputs.schema().is_some_and(is_valid)
    }

    /// Checks that the parts fit together and fit the `weights`, and otherwise says what is wrong. This comes before any
    /// network is built, so that a damaged size cannot use up the memory.
    pub(crate) fn check(&self, weights: &Weights) -> Result<(), String> {
        let has_predictor = self.ensemble_for(Purpose::Predictor).is_some() != self.given.is_some();
        let has_members = self.ensembles.iter().all(|spec| spec.draws > 0 && !spec.temperatures.is_empty());
        if !has_predictor || !has_members || !self.task.is_valid() {
            return Err("it lacks networks, classes or bins".into());
        }
        if matches!(&self.inputs, Inputs::Photos(preprocessing) if !preprocessing.is_valid()) {
            return Err("it has no valid image size or channels".into());
        }
        if matches!(&self.inputs, Inputs::Table(schema) if !schema.is_valid()) {
            return Err("its description of the columns does not fit together".into());
        }
        if !self.has_fitting_given()
            || !self.examples.iter().chain(&self.examples_of_new_keys).all(SeenExamples::is_valid)
        {
            return Err("its given predictions or its list of examples do not fit the model".into());
        }
        let needs_networks = self.given.is_none() && self.inputs.schema().is_some_and(|schema| schema.key.is_some());
        if needs_networks != self.ensemble_for(Purpose::NewKeys).is_some() {
            return Err("it has a key without networks for new ones, or those without a key".into());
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
                shape == [self.schema_of_networks(schema).width(spec.encoding)]
            }
            (Inputs::Photos(preprocessing), Encoding::Pixels) => {
                spec.purpose == Purpose::Predictor && shape == preprocessing.shape()
            }
            (Inputs::Photos(_), Encoding::Features) => spec.purpose != Purpose::Predictor || self.encoder.is_some(),
            _ => false,
        }
    }

    fn suits_task(&self, spec: &EnsembleSpec) -> bool {
        match spec.purpose {
            Purpose::Predictor | Purpose::NewKeys | Purpose::Folds => spec.network.outputs() == self.task.outputs(),
            Purpose::Detector => spec.network.outputs() == AnyTask::detection().outputs(),
        }
    }
}

/// Counts the values in the tensors of an ensemble's first network.
fn values_per_network(spec: &EnsembleSpec, weights: &Weights) -> usize {
    let prefix = spec.prefix(0, 0);
    weights.iter().filter(|(name, _)| name.starts_with(&prefix)).map(|(_, values)| values.len()).sum()
}
