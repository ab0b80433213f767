//! The settings for training on a table, once they have been checked.

use std::path::PathBuf;

use fseb_data::table::{Format, Kind, Wording};

use super::disturbance::Disturbance;
use crate::error::{Error, Result};
use crate::train::config::{Config, TaskKind};
use crate::train::recipe::RecipeSettings;

pub(in crate::train) struct TableSettings {
    pub recipe: RecipeSettings,
    pub network: TableNetwork,
    /// The kinds of context points, if the user chose them.
    pub(super) contexts: Option<Vec<Disturbance>>,
    pub task: Option<TaskKind>,
    /// The column whose values each stay on one side of every split.
    pub group: Option<String>,
    /// The column by which the latest rows are held out.
    pub time: Option<String>,
    /// The names of columns, and what the user said of each.
    pub declarations: Vec<(String, Declaration)>,
    /// A file of rows to hold out.
    pub validation: Option<PathBuf>,
    pub format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::train) enum TableNetwork {
    Mlp,
    Linear,
}

/// What a user said of a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::train) enum Declaration {
    Ignore,
    UseAs(Kind),
}

impl TableSettings {
    pub(in crate::train) fn new(config: &Config, wording: Wording) -> Result<Self> {
        let recipe = RecipeSettings::new(config, wording)?;
        let only_for_photos = |name| Error::Setting(format!("{} is only for photos", wording.name(name)));
        if config.image_size.is_some() {
            return Err(only_for_photos("image_size"));
        }
        if config.fine_tune {
            return Err(only_for_photos("fine_tune"));
        }
        let network = match config.model.as_deref() {
            None | Some("mlp") => TableNetwork::Mlp,
            Some("linear") => TableNetwork::Linear,
            Some(other) => {
                return Err(Error::Setting(format!("there is no model {other:?} for a table; choose mlp or linear")));
            }
        };
        let contexts = config.context.as_ref().map(|names| names.split(['+', ',']).map(str::parse).collect());
        let mut declarations = Vec::new();
        for (names, declaration) in [
            (&config.ignore, Declaration::Ignore),
            (&config.numeric, Declaration::UseAs(Kind::Number)),
            (&config.categorical, Declaration::UseAs(Kind::Category)),
            (&config.date, Declaration::UseAs(Kind::Date)),
        ] {
            declarations.extend(names.iter().map(|name| (name.clone(), declaration)));
        }
        Ok(Self {
            recipe,
            network,
            contexts: contexts.transpose()?,
            task: config.task,
            group: config.group.clone(),
            time: config.time.clone(),
            declarations,
            validation: config.validation.clone(),
            format: config.format.clone(),
        })
    }

    /// Whether any setting names a column.
    pub(super) fn names_columns(&self) -> bool {
        self.group.is_some() || self.time.is_some() || !self.declarations.is_empty()
    }

    /// Whether any setting has a meaning only for files.
    pub(super) fn concerns_files(&self) -> bool {
        self.validation.is_some() || self.format != Format::default()
    }
}
