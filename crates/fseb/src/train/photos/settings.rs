//! The settings for training on photos, once they have been checked.

use std::path::PathBuf;

use fseb_data::table::{Format, Wording};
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
    pub(in crate::train) fn new(config: &Config, wording: Wording) -> Result<Self> {
        let recipe = RecipeSettings::new(config, wording)?;
        refuse_settings_for_tables(config, wording)?;
        let name = config.model.as_deref().unwrap_or(DEFAULT_WEIGHTS);
        let network = match name.parse() {
            Ok(_) if config.fine_tune => {
                let model = wording.with_value("model", name);
                let cause =
                    format!("{model} trains from scratch, so it does not go with {}", wording.name("fine_tune"));
                return Err(Error::Setting(format!("{cause}; give a hub name such as {DEFAULT_WEIGHTS}")));
            }
            Ok(architecture) => NetworkChoice::FromScratch(architecture),
            Err(_) if config.fine_tune => NetworkChoice::FineTuned(name.into()),
            Err(_) => NetworkChoice::Frozen(name.into()),
        };
        let usual_side = if matches!(network, NetworkChoice::FromScratch(_)) { 32 } else { 224 };
        let side = config.image_size.unwrap_or(usual_side);
        if !SIDES.contains(&side) {
            let setting = wording.name("image_size");
            return Err(Error::Setting(format!("{setting} must be from {} to {}", SIDES.start(), SIDES.end())));
        }
        let unrelated = config.context.as_ref().map(PathBuf::from);
        Ok(Self { recipe, network, side, validation: config.validation.clone(), unrelated })
    }

    pub(super) fn has_frozen_backbone(&self) -> bool {
        matches!(self.network, NetworkChoice::Frozen(_))
    }
}

fn refuse_settings_for_tables(config: &Config, wording: Wording) -> Result<()> {
    let given = [
        (wording.with_value("task", "regress"), config.task == Some(TaskKind::Regress)),
        (wording.name("group"), config.group.is_some()),
        (wording.name("time"), config.time.is_some()),
        (wording.name("ignore"), !config.ignore.is_empty()),
        (wording.name("numeric"), !config.numeric.is_empty()),
        (wording.name("categorical"), !config.categorical.is_empty()),
        (wording.name("date"), !config.date.is_empty()),
        (wording.name("case_sensitive"), !config.case_sensitive.is_empty()),
        (wording.name("case_insensitive"), !config.case_insensitive.is_empty()),
        (wording.name("keep_outliers"), config.keep_outliers),
        (wording.name("ignore_time_zones"), config.ignore_time_zones),
        ("a setting for reading files".into(), config.format != Format::default()),
    ];
    match given.into_iter().find(|&(_, is_given)| is_given) {
        Some((setting, _)) => Err(Error::Setting(format!("{setting} is only for tables"))),
        None => Ok(()),
    }
}
