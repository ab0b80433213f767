use std::path::PathBuf;

use fseb_data::table::Format;
use fseb_train::Method;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The settings of a [`Training`](crate::Training). All that is left out is chosen from the data.
///
/// Each is the flag of `fseb train` with the same name, and a key of its `--config` file.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Whether a table's target is a class or a number.
    pub task: Option<TaskKind>,
    /// The default is `eb-map`.
    pub method: Method,
    /// For a table, `mlp` or `linear`. For photos, the hub name or safetensors file of a pretrained ResNet, or `mlp`,
    /// `cnn`, `vgg`, `vgg-wide`, `speedrun`, `speedrun-narrow`, `airbench`, `resnet18`, `resnet34` or `resnet50` to
    /// train from scratch.
    pub model: Option<String>,
    /// For a table, some of `shuffle`, `noise`, `spikes` and `box`, joined by `+`. For photos, a folder of unrelated
    /// ones, which are added to those that are made from the data.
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
    /// How tables are written.
    pub format: Format,

    /// The side of the square that photos are stretched to.
    pub image_size: Option<u32>,
    /// Whether to train all of a pretrained network, and not only its head.
    pub fine_tune: bool,
}

impl Config {
    pub(super) fn check(&self) -> Result<()> {
        let within = |value: Option<usize>, most| value.is_none_or(|value| (1..=most).contains(&value));
        let has_prior = self.method.has_contexts() || self.context.is_none() && self.strength.is_none();
        let rules = [
            (within(self.ensemble, 100), "--ensemble must be from 1 to 100"),
            (within(self.epochs, 1_000_000), "--epochs must be from 1 to 1000000"),
            (self.strength.is_none_or(|value| value.is_finite() && value >= 0.0), "--strength must be at least 0"),
            (
                self.learning_rate.is_none_or(|value| value.is_finite() && value > 0.0),
                "--learning-rate must be positive",
            ),
            (
                self.image_size.is_none_or(|side| crate::photos::SIDES.contains(&side)),
                "--image-size must be from 8 to 1024",
            ),
            (has_prior, "ps-map and ps-vi have no context points, so --context and --strength do not go with them"),
        ];
        rules.iter().find(|rule| !rule.0).map_or(Ok(()), |rule| Err(Error::Setting(rule.1.into())))
    }

    /// Refuses the settings that would have no effect on this kind of data.
    pub(super) fn check_for(&self, photos: bool) -> Result<()> {
        let for_photos = [("--image-size", self.image_size.is_some()), ("--fine-tune", self.fine_tune)];
        let for_tables = [
            ("--task regress", self.task == Some(TaskKind::Regress)),
            ("--group", self.group.is_some()),
            ("--time", self.time.is_some()),
            ("--ignore", !self.ignore.is_empty()),
            ("--numeric", !self.numeric.is_empty()),
            ("--categorical", !self.categorical.is_empty()),
            ("--date", !self.date.is_empty()),
            ("a flag for reading files", self.format != Format::default()),
        ];
        let (foreign, kind) = if photos { (&for_tables[..], "tables") } else { (&for_photos[..], "photos") };
        foreign
            .iter()
            .find(|flag| flag.1)
            .map_or(Ok(()), |flag| Err(Error::Setting(format!("{} is only for {kind}", flag.0))))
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
