//! The settings of a training, as a user gives them. Each kind of input checks those that are its own.
//!
//! A setting is declared here and nowhere else: its field is also the flag of the command, with the comment as its help, the
//! key of a file of settings, and the keyword that Python passes on.
//!
//! A [`Config`] in JSON is part of the fingerprint of a training. So the fields keep their order, and a new one must be left
//! out when it is not set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fseb_decide::{Cost, Decision};
use fseb_error::{Error, Result};
use fseb_folds::RecipeSettings;
use fseb_message::{Message, message};
use fseb_prepare::{SplitKind, TaskKind, name_of};
use fseb_table::Format;
use fseb_train::Method;
use serde::{Deserialize, Serialize};

#[cfg(feature = "clap")]
const TABLES: &str = "Tables";
#[cfg(feature = "clap")]
const PHOTOS: &str = "Photos";
#[cfg(feature = "clap")]
const RECIPE: &str = "The recipe (each is chosen from the data unless given)";

/// The settings of a [`Training`](crate::Training). All that is left out is chosen from the data.
///
/// The command `fseb train` has each as a flag of the same name, and as a key of its file of settings.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Whether the target is a class, a number or any number of tags.
    #[cfg_attr(feature = "clap", arg(long, help_heading = TABLES))]
    pub task: Option<TaskKind>,
    /// How to train; ps-map is ordinary training.
    #[cfg_attr(feature = "clap", arg(long, default_value_t, value_parser = methods(), help_heading = RECIPE))]
    pub method: Method,
    /// For a table, mlp or linear. For text, the hub name or folder of a BERT-style encoder, by default
    /// sentence-transformers/all-MiniLM-L6-v2, or a multilingual one for other languages than English. For photos, the hub name, folder or safetensors file of DINOv2 or a ResNet,
    /// by default facebook/dinov2-small, or timm/resnet18.a1_in1k to fine-tune or at another size; or cnn, vgg, resnet18
    /// and the like from scratch. A hub name may end in @REVISION
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", help_heading = RECIPE))]
    pub model: Option<String>,
    /// Where the model should not know. For tables and text, a file of such rows, or some of shuffle+noise+spikes+box. For
    /// photos, a folder of unrelated ones.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SPEC", help_heading = RECIPE))]
    pub context: Option<String>,
    /// How hard the outputs are pulled to "I don't know" there, such as 0.05.
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", allow_negative_numbers = true, help_heading = RECIPE))]
    pub strength: Option<f64>,
    /// How many times every network is trained, each from another seed, to be averaged.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = RECIPE))]
    pub ensemble: Option<usize>,
    /// The most passes over the data.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = RECIPE))]
    pub epochs: Option<usize>,
    /// The peak learning rate.
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", allow_negative_numbers = true, help_heading = RECIPE))]
    pub learning_rate: Option<f64>,
    /// On the CPU, one seed gives one model.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t, help_heading = RECIPE))]
    pub seed: u64,
    /// A table or a folder of classes to hold out, in place of a share of the data.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DATA"))]
    pub validation: Option<PathBuf>,
    /// Go on from this model, and change it only where the data asks; the data holds its old examples and the new ones.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MODEL"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<PathBuf>,
    /// Keep the rows of each value of this column, such as of one patient, on one side of every split.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    pub group: Option<String>,
    /// The column that orders the rows in time, by which forecasts are tested; by default, a column of dates if it matters.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    pub time: Option<String>,
    /// With random, you vouch that new rows are drawn like the old ones, and training looks for no hidden groups or trends.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW", help_heading = TABLES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<SplitKind>,
    /// Let each row count as much as this column says, in training, calibration and the scores.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<String>,
    /// Leave this column out; this and the next six may be given for several columns.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    pub ignore: Vec<String>,
    /// Use this column, as numbers.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    pub numeric: Vec<String>,
    /// Use this column, as categories.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    pub categorical: Vec<String>,
    /// Use this column, as dates; later numbers, such as years, are then not out of range.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    pub date: Vec<String>,
    /// Use this column, as text; by default, free text is used if there is no other input.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub text: Vec<String>,
    /// The column of a table that has the paths of photos; by default, such a column is used if there is no other input.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = PHOTOS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub photo: Option<String>,
    /// Keep spellings such as AA and Aa apart in this column; by default, they stay apart if their rows differ.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub case_sensitive: Vec<String>,
    /// Merge such spellings in this column.
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN", help_heading = TABLES))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub case_insensitive: Vec<String>,
    /// Train on the rows that hold a gross outlier too, or a target such as 999 that seems to mark a missing one.
    #[cfg_attr(feature = "clap", arg(long, help_heading = TABLES))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_outliers: bool,
    /// Use the time on the clock, whatever its offset from UTC.
    #[cfg_attr(feature = "clap", arg(long, help_heading = TABLES))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignore_time_zones: bool,
    /// How tables are written.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub format: Format,
    /// The side that photos are stretched to; by default 224, or from scratch 32.
    #[cfg_attr(feature = "clap", arg(long, value_name = "PIXELS", help_heading = PHOTOS))]
    pub image_size: Option<u32>,
    /// For text and photos, train the pretrained network too, and not only a new head.
    #[cfg_attr(feature = "clap", arg(long, help_heading = RECIPE))]
    pub fine_tune: bool,
    /// Run the frozen encoder of text or photos in 8-bit integers, which is faster and makes a smaller model.
    #[cfg_attr(feature = "clap", arg(long, help_heading = RECIPE))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub int8: bool,
    /// The model's own [`Decision::max_error`].
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    /// The model's own [`Decision::tolerance`].
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The model's own [`Decision::cost`].
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub cost: BTreeMap<String, Cost>,
    /// The model's own [`Decision::abstain_cost`].
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abstain_cost: Option<f64>,
    /// The model's own [`Decision::min_recall`].
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub min_recall: BTreeMap<String, f64>,
    /// The model's own [`Decision::base_rate`].
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub base_rate: BTreeMap<String, f64>,
}

#[cfg(feature = "clap")]
fn methods() -> impl clap::builder::TypedValueParser<Value = Method> {
    use clap::builder::{PossibleValuesParser, TypedValueParser};

    PossibleValuesParser::new(Method::ALL.iter().map(|method| method.name())).try_map(|name| name.parse())
}

impl Config {
    /// The settings as a model records them, with only the last part of each path.
    pub(crate) fn without_folders(&self) -> Self {
        let shortened = |setting: &String| {
            let path = Path::new(setting);
            if path.is_absolute() || path.exists() { name_of(path).display().to_string() } else { setting.clone() }
        };
        Self {
            model: self.model.as_ref().map(shortened),
            context: self.context.as_ref().map(shortened),
            validation: self.validation.as_deref().map(|path| name_of(path).into()),
            from: self.from.as_deref().map(|path| name_of(path).into()),
            ..self.clone()
        }
    }

    /// Refuses the first of the settings of these names that is not at its default. `why` follows its name.
    pub(crate) fn refuse_any(&self, names: &[&str], why: impl Into<Message>) -> Result<()> {
        let given = serde_json::to_value(self.without_folders())?;
        let default = serde_json::to_value(Self::default())?;
        match names.iter().find(|&&name| given.get(name) != default.get(name)) {
            Some(name) => Err(Error::Setting(message![Message::setting(name), " ", why.into()])),
            None => Ok(()),
        }
    }

    /// Refuses every setting but those of the decision and of reading files, and those of these names.
    pub(crate) fn refuse_all_but(&self, names: &[&str], why: &str) -> Result<()> {
        let mut others = Self { format: Format::default(), ..self.without_folders() };
        others.set_decision(Decision::default());
        let others = serde_json::to_value(others)?;
        let given = others.as_object().into_iter().flat_map(|settings| settings.keys().map(String::as_str));
        self.refuse_any(
            &Vec::from_iter(given.filter(|name| *name != "format" && !names.contains(name))),
            why.to_owned(),
        )
    }

    /// Checks the ranges of the settings that overrule a recipe.
    pub(crate) fn recipe_settings(&self) -> Result<RecipeSettings> {
        let Self { method, strength, ensemble, epochs, learning_rate, .. } = *self;
        let refuse = |name, range| Err(Error::Setting(message![Message::setting(name), " must be {range}"]));
        if ensemble.is_some_and(|size| !(1..=100).contains(&size)) {
            return refuse("ensemble", "from 1 to 100");
        }
        if epochs.is_some_and(|epochs| !(1..=1_000_000).contains(&epochs)) {
            return refuse("epochs", "from 1 to 1000000");
        }
        if strength.is_some_and(|strength| !strength.is_finite() || strength < 0.0) {
            return refuse("strength", "at least 0");
        }
        if learning_rate.is_some_and(|rate| !rate.is_finite() || rate <= 0.0) {
            return refuse("learning_rate", "positive");
        }
        if !method.has_contexts() && (self.context.is_some() || strength.is_some()) {
            let settings = message![Message::setting("context"), " and ", Message::setting("strength")];
            let cause = message!["ps-map and ps-vi have no context points, so ", settings, " do not go with them"];
            return Err(Error::Setting(cause));
        }
        if self.int8 {
            self.refuse_any(
                &["fine_tune"],
                message!["does not go with ", Message::setting("int8"), ", which is for a frozen encoder"],
            )?;
        }
        Ok(RecipeSettings { method, strength, repeats: ensemble.unwrap_or(1), epochs, learning_rate })
    }

    /// The decision that the model is to keep.
    pub fn decision(&self) -> Decision {
        let mut decision = Decision::default();
        decision.max_error = self.max_error;
        decision.tolerance = self.tolerance;
        decision.cost.clone_from(&self.cost);
        decision.abstain_cost = self.abstain_cost;
        decision.min_recall.clone_from(&self.min_recall);
        decision.base_rate.clone_from(&self.base_rate);
        decision
    }

    /// Sets the fields of the [`decision`](Self::decision).
    pub fn set_decision(&mut self, decision: Decision) {
        self.max_error = decision.max_error;
        self.tolerance = decision.tolerance;
        self.cost = decision.cost;
        self.abstain_cost = decision.abstain_cost;
        self.min_recall = decision.min_recall;
        self.base_rate = decision.base_rate;
    }
}
