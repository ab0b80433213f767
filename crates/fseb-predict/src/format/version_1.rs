//! Upgrading a `model.json` of format 1, which did not describe its networks.
//!
//! What that format left unsaid is worked out here, once, from the names and shapes of the tensors. The weights and
//! the calibration need no change.

use fseb_decide::{AnyTask, Summary};
use fseb_inputs::{Encoding, Preprocessing, Schema};
use fseb_models::{Activation, Architecture, ImageModelConfig, MlpConfig, NetworkSpec, Stem, Weights};
use serde::Deserialize;

use super::manifest::{Inputs, Manifest};
use crate::ensemble::{EnsembleSpec, Purpose};

#[derive(Deserialize)]
pub(crate) struct OldManifest {
    task: AnyTask,
    inputs: OldInputs,
    #[serde(rename = "committees")]
    ensembles: Vec<OldEnsemble>,
    summary: Summary,
    config: serde_json::Value,
    fingerprint: String,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum OldInputs {
    Table(Schema),
    Photos {
        architecture: Architecture,
        pretrained: Option<String>,
        #[serde(flatten)]
        preprocessing: Preprocessing,
    },
}

#[derive(Deserialize)]
struct OldEnsemble {
    role: Role,
    share: f64,
    draws: usize,
    temperatures: Vec<f64>,
}

/// A role stood for an ensemble's name, its purpose and its encoding at once.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Role {
    Plain,
    Binned,
    Detector,
}

impl OldManifest {
    pub(crate) fn upgrade(self, weights: &Weights) -> Manifest {
        let ensembles = self.ensembles.iter().map(|ensemble| self.describe(ensemble, weights)).collect();
        let (inputs, pretrained) = match self.inputs {
            OldInputs::Table(schema) => (Inputs::Table(schema), None),
            OldInputs::Photos { preprocessing, pretrained, .. } => (Inputs::Photos(preprocessing), pretrained),
        };
        let Self { task, summary, config, fingerprint, .. } = self;
        Manifest { pretrained, summary, config, fingerprint, ..Manifest::new(task, inputs, ensembles) }
    }

    fn describe(&self, old: &OldEnsemble, weights: &Weights) -> EnsembleSpec {
        let (name, purpose, outputs) = match old.role {
            Role::Plain => ("plain", Purpose::Predictor, self.task.outputs()),
            Role::Binned => ("binned", Purpose::Predictor, self.task.outputs()),
            Role::Detector => ("detector", Purpose::Detector, AnyTask::detection().outputs()),
        };
        let encoding = match (&self.inputs, old.role) {
            (OldInputs::Table(_), Role::Plain) => Encoding::Plain,
            (OldInputs::Table(_), Role::Binned) => Encoding::Binned,
            (OldInputs::Table(_), Role::Detector) => Encoding::Undated,
            (OldInputs::Photos { .. }, Role::Detector) => Encoding::Features,
            (OldInputs::Photos { .. }, _) => Encoding::Pixels,
        };
        let network = match &self.inputs {
            OldInputs::Table(schema) => mlp(weights, name, schema.width(encoding), outputs),
            OldInputs::Photos { .. } if purpose == Purpose::Detector => {
                let first_layer = weights.get("detector.0.0.hidden.0.weight");
                let features = first_layer.and_then(|matrix| matrix.shape().last().copied());
                mlp(weights, name, features.unwrap_or_default(), outputs)
            }
            OldInputs::Photos { architecture, pretrained, preprocessing } => {
                let config = ImageModelConfig::new(*architecture, preprocessing.shape(), outputs);
                // A pretrained ResNet had the ImageNet stem at any size.
                NetworkSpec::Image(if pretrained.is_some() { config.with_stem(Stem::ImageNet) } else { config })
            }
        };
        EnsembleSpec {
            adds_disagreement: false,
            name: name.into(),
            purpose,
            encoding,
            network,
            share: old.share,
            draws: old.draws,
            temperatures: old.temperatures.clone(),
        }
    }
}

/// Every MLP of format 1 had ELU activations, and the biases of its first network show its hidden layers.
fn mlp(weights: &Weights, ensemble: &str, inputs: usize, outputs: usize) -> NetworkSpec {
    let width_of = |layer: usize| weights.get(&format!("{ensemble}.0.0.hidden.{layer}.bias")).map(|bias| bias.len());
    let hidden: Vec<_> = (0..).map_while(width_of).collect();
    NetworkSpec::Mlp(MlpConfig::new(inputs, outputs).with_hidden(hidden).with_activation(Activation::Elu))
}
