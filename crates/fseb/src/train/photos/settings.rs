//! The settings for training on photos, once they have been checked.

use std::path::PathBuf;

use fseb_data::table::{Format, Wording};
use fseb_models::Architecture;

use crate::error::{Error, Result};
use crate::inputs::photo::preprocessing::SIDES;
use crate::train::config::{Config, TaskKind};
use crate::train::hub::DEFAULT_RESNET;
use crate::train::recipe::RecipeSettings;

/// A pretrained network takes photos of this side, unless told otherwise.
pub(super) const USUAL_SIDE: u32 = 224;

/// A layer has at most this many weights. Training keeps about a dozen copies of each.
const MOST_DENSE_WEIGHTS: u64 = 1 << 28;

pub(in crate::train) struct PhotoSettings {
    pub recipe: RecipeSettings,
    pub network: NetworkChoice,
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
}

/// What is trained. Pretrained weights are given by a hub name or a path.
pub(in crate::train) enum NetworkChoice {
    FromScratch(Architecture),
    /// A new head is trained on these weights or the default ones, which stay as they are.
    Frozen(Option<String>),
    /// A new head is trained on these weights, and then the whole network.
    FineTuned(String),
}

impl PhotoSettings {
    pub(in crate::train) fn for_folders(config: &Config, wording: Wording) -> Result<Self> {
        let given = [
            (wording.name("photo"), config.photo.is_some()),
            (wording.name("group"), config.group.is_some()),
            (wording.name("ignore"), !config.ignore.is_empty()),
            ("a setting for reading files".into(), config.format != Format::default()),
        ];
        refuse_any(given, "is only for tables")?;
        Self::for_table(config, wording)
    }

    /// The settings for photos that a table lists.
    pub(in crate::train) fn for_table(config: &Config, wording: Wording) -> Result<Self> {
        let recipe = RecipeSettings::new(config, wording)?;
        refuse_settings_for_columns(config, wording)?;
        let name = config.model.as_deref().unwrap_or(DEFAULT_RESNET);
        let network = match name.parse() {
            Ok(_) if config.fine_tune => {
                let model = wording.with_value("model", name);
                let cause =
                    format!("{model} trains from scratch, so it does not go with {}", wording.name("fine_tune"));
                return Err(Error::Setting(format!("{cause}; give a hub name such as {DEFAULT_RESNET}")));
            }
            Ok(architecture) => NetworkChoice::FromScratch(architecture),
            Err(_) if config.fine_tune => NetworkChoice::FineTuned(name.into()),
            Err(_) => NetworkChoice::Frozen(config.model.clone()),
        };
        let usual_side = if matches!(network, NetworkChoice::FromScratch(_)) { 32 } else { USUAL_SIDE };
        let side = config.image_size.unwrap_or(usual_side);
        if !SIDES.contains(&side) {
            let setting = wording.name("image_size");
            return Err(Error::Setting(format!("{setting} must be from {} to {}", SIDES.start(), SIDES.end())));
        }
        if let NetworkChoice::FromScratch(architecture) = network {
            check_size(architecture, side, wording)?;
        }
        let unrelated = config.context.as_ref().map(PathBuf::from);
        let Config { group, format, validation, .. } = config.clone();
        Ok(Self { recipe, network, side, group, format, validation, unrelated })
    }

    pub(super) fn has_frozen_backbone(&self) -> bool {
        matches!(self.network, NetworkChoice::Frozen(_))
    }
}

/// Refuses a network whose dense layer, which has weights for every pixel, would not fit the memory of most machines.
fn check_size(architecture: Architecture, side: u32, wording: Wording) -> Result<()> {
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
    let smaller = wording.with_value("image_size", &largest_side.to_string());
    let resnet = wording.with_value("model", "resnet18");
    Err(Error::Setting(format!("{cause}\n  help: choose at most {smaller}, or {resnet}")))
}

fn refuse_settings_for_columns(config: &Config, wording: Wording) -> Result<()> {
    let given = [
        (wording.with_value("task", "regress"), config.task == Some(TaskKind::Regress)),
        (wording.name("time"), config.time.is_some()),
        (wording.name("numeric"), !config.numeric.is_empty()),
        (wording.name("categorical"), !config.categorical.is_empty()),
        (wording.name("date"), !config.date.is_empty()),
        (wording.name("text"), !config.text.is_empty()),
        (wording.name("case_sensitive"), !config.case_sensitive.is_empty()),
        (wording.name("case_insensitive"), !config.case_insensitive.is_empty()),
        (wording.name("keep_outliers"), config.keep_outliers),
        (wording.name("ignore_time_zones"), config.ignore_time_zones),
    ];
    refuse_any(given, "is only for tables, and not for photos")
}

/// Each setting comes with whether it was given.
fn refuse_any(settings: impl IntoIterator<Item = (String, bool)>, why: &str) -> Result<()> {
    match settings.into_iter().find(|&(_, is_given)| is_given) {
        Some((setting, _)) => Err(Error::Setting(format!("{setting} {why}"))),
        None => Ok(()),
    }
}
