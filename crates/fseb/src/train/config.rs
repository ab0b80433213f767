//! The settings of a training, as a user gives them. Each kind of input checks those that are its own.
//!
//! A [`Config`] in JSON is part of the fingerprint of a training, so a new field must be left out when it is not set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fseb_data::table::Format;
use fseb_train::Method;
use serde::{Deserialize, Serialize};

use super::log::name_of;
use crate::decision::settings::{Cost, Decision};

/// The settings of a [`Training`](crate::Training). All that is left out is chosen from the data.
///
/// The command `fseb train` has each as a flag of the same name, and as a key of its file of settings.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Whether a table's target is a class or a number.
    pub task: Option<TaskKind>,
    /// How the networks are trained. The default is `eb-map`.
    pub method: Method,
    /// For a table, `mlp` or `linear`, or the hub name or folder of a BERT-style encoder for its text. For photos, the hub
    /// name, folder or safetensors file of DINOv2 or a ResNet; or `mlp`, `cnn`,
    /// `vgg`, `vgg-wide`, `speedrun`, `speedrun-narrow`, `airbench`, `resnet18`, `resnet34` or `resnet50` to
    /// train from scratch.
    pub model: Option<String>,
    /// For a table, some of `shuffle`, `noise`, `spikes` and `box`, joined by `+`; or a file of rows that the model
    /// should not answer. For photos, a folder of unrelated ones. Such rows and photos are added to the context points that
    /// are made from the data.
    pub context: Option<String>,
    /// The weight of the function-space prior, `τ_f·M/N`.
    pub strength: Option<f64>,
    /// How many times every network is trained, each from another seed.
    pub ensemble: Option<usize>,
    /// The most passes over the data. Each network keeps the weights that did best on held-out data.
    pub epochs: Option<usize>,
    /// The peak learning rate.
    pub learning_rate: Option<f64>,
    /// On the CPU, one seed gives one model.
    pub seed: u64,
    /// A table or a folder of classes to hold out, in place of a share of the data.
    pub validation: Option<PathBuf>,

    /// A column whose values each stay on one side of every split. It is not an input.
    pub group: Option<String>,
    /// A column by which the latest rows are held out.
    pub time: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns to use as numbers.
    pub numeric: Vec<String>,
    /// Columns to use as categories.
    pub categorical: Vec<String>,
    /// Columns to use as dates. One of numbers, such as years, is then never out of range.
    pub date: Vec<String>,
    /// Columns to use as text. If a table has no other input, its free text is used without this.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub text: Vec<String>,
    /// A column that holds the paths of photos, which are then the only input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub photo: Option<String>,
    /// Columns in which spellings that differ in letter case are different categories.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub case_sensitive: Vec<String>,
    /// Columns in which they are one category. In a column that neither list has, the data decides.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub case_insensitive: Vec<String>,
    /// Whether to train on the rows that hold a gross outlier.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_outliers: bool,
    /// Whether a time is the one on its clock, whatever its offset from UTC.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignore_time_zones: bool,
    /// How tables are written.
    pub format: Format,

    /// The side of the square that photos are stretched to.
    pub image_size: Option<u32>,
    /// Whether to train all of a pretrained network, and not only its head.
    pub fine_tune: bool,

    /// The model's own [`Decision::max_error`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    /// The model's own [`Decision::tolerance`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The model's own [`Decision::cost`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub cost: BTreeMap<String, Cost>,
    /// The model's own [`Decision::abstain_cost`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abstain_cost: Option<f64>,
}

impl Config {
    /// The settings as a model records them, with only the last part of each path.
    pub(super) fn without_folders(&self) -> Self {
        let shortened = |setting: &String| {
            let path = Path::new(setting);
            if path.is_absolute() || path.exists() { name_of(path).display().to_string() } else { setting.clone() }
        };
        Self {
            model: self.model.as_ref().map(shortened),
            context: self.context.as_ref().map(shortened),
            validation: self.validation.as_deref().map(|path| name_of(path).into()),
            ..self.clone()
        }
    }

    /// The decision that the model is to keep.
    pub fn decision(&self) -> Decision {
        let Self { max_error, tolerance, abstain_cost, .. } = *self;
        Decision { max_error, tolerance, cost: self.cost.clone(), abstain_cost }
    }

    /// Sets the four fields of the [`decision`](Self::decision).
    pub fn set_decision(&mut self, decision: Decision) {
        self.max_error = decision.max_error;
        self.tolerance = decision.tolerance;
        self.cost = decision.cost;
        self.abstain_cost = decision.abstain_cost;
    }
}

/// What kind of thing a target is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TaskKind {
    /// One of a few classes.
    Classify,
    /// A number.
    Regress,
}
