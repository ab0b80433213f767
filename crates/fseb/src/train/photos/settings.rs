//! The settings for training on photos, once they have been checked.

use std::path::PathBuf;

use fseb_data::table::Format;
use fseb_models::Architecture;

use super::pretrained::DEFAULT_WEIGHTS;
use crate::error::{Error, Result};
use crate::inputs::photo::preprocessing::SIDES;
use crate::train::config::{Config, TaskKind};
use crate::train::recipe::RecipeSettings;

pub(in crate::train) struct PhotoSettings {
    pub recipe: RecipeSettings,
    pub network: NetworkChoice,
    /// Photos are stretched to a square of this side.
    pub side: u32,
    /// A folder of classes to hold out.
    pub validation: Option<PathBuf>,
    /// A folder of unrelated photos, to use as context points.
    pub unrelated: Option<PathBuf>,
}

/// What is trained. Pretrained weights are given by a hub name or a path.
pub(in crate::train) enum NetworkChoice {
    FromScratch(Architecture),
    /// A new head is trained on these weights, which stay as they are.
    Frozen(String),
    /// A new head is trained on these weights, and then the whole network.
    FineTuned(String),
}

impl PhotoSettings {
    pub(in crate::train) fn new(config: &Config) -> Result<Self> {
        let recipe = RecipeSettings::new(config)?;
        refuse_settings_for_tables(config)?;
        let name = config.model.as_deref().unwrap_or(DEFAULT_WEIGHTS);
        let network = match name.parse() {
            Ok(_) if config.fine_tune => {
                let cause = format!("--model {name} trains from scratch, so there is nothing to --fine-tune");
                return Err(Error::Setting(format!("{cause}; give a hub name such as {DEFAULT_WEIGHTS}")));
            }
            Ok(architecture) => NetworkChoice::FromScratch(architecture),
            Err(_) if config.fine_tune => NetworkChoice::FineTuned(name.into()),
            Err(_) => NetworkChoice::Frozen(name.into()),
        };
        let usual_side = if matches!(network, NetworkChoice::FromScratch(_)) { 32 } else { 224 };
        let side = config.image_size.unwrap_or(usual_side);
        if !SIDES.contains(&side) {
            return Err(Error::Setting(format!("--image-size must be from {} to {}", SIDES.start(), SIDES.end())));
        }
        let unrelated = config.context.as_ref().map(PathBuf::from);
        Ok(Self { recipe, network, side, validation: config.validation.clone(), unrelated })
    }

    pub(super) fn has_frozen_backbone(&self) -> bool {
        matches!(self.network, NetworkChoice::Frozen(_))
    }
}

fn refuse_settings_for_tables(config: &Config) -> Result<()> {
    let given = [
        ("--task regress", config.task == Some(TaskKind::Regress)),
        ("--group", config.group.is_some()),
        ("--time", config.time.is_some()),
        ("--ignore", !config.ignore.is_empty()),
        ("--numeric", !config.numeric.is_empty()),
        ("--categorical", !config.categorical.is_empty()),
        ("--date", !config.date.is_empty()),
        ("a flag for reading files", config.format != Format::default()),
    ];
    match given.into_iter().find(|&(_, is_given)| is_given) {
        Some((setting, _)) => Err(Error::Setting(format!("{setting} is only for tables"))),
        None => Ok(()),
    }
}
