//! The settings for training on photos, once they have been checked.

use std::path::PathBuf;
use std::sync::Arc;

use fseb_error::{Error, Result};
use fseb_folds::{Predecessor, RecipeSettings};
use fseb_inputs::SIDES;
use fseb_message::{Message, message};
use fseb_models::Architecture;
use fseb_prepare::TaskKind;
use fseb_table::Format;

use crate::config::Config;
use fseb_pretrained::{DEFAULT_RESNET, DEFAULT_TRANSFORMER};

/// A pretrained network takes photos of this side, unless told otherwise.
pub(super) const USUAL_SIDE: u32 = 224;

/// A layer has at most this many weights. Training keeps about a dozen copies of each.
const MOST_DENSE_WEIGHTS: u64 = 1 << 28;

/// These settings concern the inputs of a table.
const OF_COLUMNS: [&str; 11] = [
    "time",
    "split",
    "weight",
    "numeric",
    "categorical",
    "date",
    "text",
    "case_sensitive",
    "case_insensitive",
    "keep_outliers",
    "ignore_time_zones",
];

pub(crate) struct PhotoSettings {
    pub recipe: RecipeSettings,
    pub network: NetworkChoice,
    /// What the user said of the task.
    pub task: Option<TaskKind>,
    /// Whether a frozen transformer computes in int8.
    pub is_int8: bool,
    /// Photos are stretched to a square of this side.
    pub side: u32,
    /// The column of a table whose values each stay on one side of every split.
    pub group: Option<String>,
    /// How such a table is written.
    pub format: Format,
    /// A folder of classes to hold out, or a table of photos.
    pub validation: Option<PathBuf>,
    /// A folder of unrelated photos, to use as context points.
    pub unrelated: Option<PathBuf>,
    /// The model to go on from.
    pub old: Option<Arc<Predecessor>>,
}

/// What is trained. Pretrained weights are given by a hub name or a path.
pub(crate) enum NetworkChoice {
    FromScratch(Architecture),
    /// A new head is trained on these weights or the default ones, which stay as they are.
    Frozen(Option<String>),
    /// A new head is trained on these weights, and then a whole ResNet or the upper blocks of a transformer.
    FineTuned(String),
}

impl PhotoSettings {
    pub(crate) fn for_folders(config: &Config, old: Option<Arc<Predecessor>>) -> Result<Self> {
        config.refuse_any(&["photo", "group", "ignore"], "is only for tables")?;
        if config.format != Format::default() {
            return Err(Error::Setting("a setting for reading files is only for tables".into()));
        }
        Self::for_table(config, old)
    }

    /// The settings for photos that a table lists.
    pub(crate) fn for_table(config: &Config, old: Option<Arc<Predecessor>>) -> Result<Self> {
        let recipe = config.recipe_settings()?;
        let why = "is only for tables, and not for photos";
        if config.task == Some(TaskKind::Regress) {
            return Err(Error::Setting(message![Message::setting_with_value("task", "regress"), " {why}"]));
        }
        config.refuse_any(&OF_COLUMNS, why)?;
        let name = config.model.as_deref().unwrap_or(DEFAULT_RESNET);
        let network = match name.parse() {
            Ok(_) if config.fine_tune => {
                let model = Message::setting_with_value("model", name);
                let cause =
                    message!["{model} trains from scratch, so it does not go with ", Message::setting("fine_tune")];
                return Err(Error::Setting(message![cause, "; give a hub name such as {DEFAULT_RESNET}"]));
            }
            Ok(architecture) if config.int8 => return Err(no_int8_for(architecture)),
            Ok(architecture) => NetworkChoice::FromScratch(architecture),
            Err(_) if config.fine_tune => NetworkChoice::FineTuned(name.into()),
            Err(_) => NetworkChoice::Frozen(config.model.clone()),
        };
        let usual_side = if matches!(network, NetworkChoice::FromScratch(_)) { 32 } else { USUAL_SIDE };
        let side = config.image_size.unwrap_or(usual_side);
        if !SIDES.contains(&side) {
            let setting = Message::setting("image_size");
            let (least, most) = SIDES.into_inner();
            return Err(Error::Setting(message![setting, " must be from {least} to {most}"]));
        }
        if let NetworkChoice::FromScratch(architecture) = network {
            check_size(architecture, side)?;
        }
        let unrelated = config.context.as_ref().map(PathBuf::from);
        let Config { task, group, format, validation, .. } = config.clone();
        Ok(Self { recipe, network, task, is_int8: config.int8, side, group, format, validation, unrelated, old })
    }

    pub(super) fn has_tags(&self) -> bool {
        self.task == Some(TaskKind::Tags)
    }

    pub(super) fn has_frozen_backbone(&self) -> bool {
        matches!(self.network, NetworkChoice::Frozen(_))
    }
}

/// The error for int8 with a convolutional network.
pub(super) fn no_int8_for(architecture: Architecture) -> Error {
    let int8 = Message::setting("int8");
    Error::Setting(message![int8, " takes a transformer such as {DEFAULT_TRANSFORMER}, and not {architecture}"])
}

/// Refuses a network whose dense layer, which has weights for every pixel, would not fit the memory of most machines.
fn check_size(architecture: Architecture, side: u32) -> Result<()> {
    let weights_a_pixel: u64 = match architecture {
        Architecture::Cnn => 1024,
        Architecture::Mlp => 600,
        Architecture::WideVgg => 512,
        Architecture::Vgg => 256,
        _ => return Ok(()),
    };
    let largest_side = (MOST_DENSE_WEIGHTS / weights_a_pixel).isqrt();
    if u64::from(side) <= largest_side {
        return Ok(());
    }
    let millions = weights_a_pixel * u64::from(side).pow(2) / 1_000_000;
    let cause = format!("{architecture} would have {millions} million weights at this size, too many to train");
    let smaller = Message::setting_with_value("image_size", &largest_side.to_string());
    let resnet = Message::setting_with_value("model", "resnet18");
    Err(Error::Setting(Message::from(cause).with_help(message!["choose at most ", smaller, ", or ", resnet])))
}
