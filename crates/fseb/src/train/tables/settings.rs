//! The settings for training on a table, once they have been checked.

use std::path::{Path, PathBuf};

use fseb_data::table::{Format, Kind, Wording};

use super::disturbance::Disturbance;
use crate::error::{Error, Result};
use crate::train::config::{Config, TaskKind};
use crate::train::recipe::RecipeSettings;

#[derive(Clone)]
pub(in crate::train) struct TableSettings {
    pub recipe: RecipeSettings,
    pub network: TableNetwork,
    /// The encoder of any text, if the user chose one.
    pub text_encoder: Option<String>,
    /// The kinds of context points, if the user chose them.
    pub(super) contexts: Option<Vec<Disturbance>>,
    /// A file of rows that the model should not answer.
    pub context_file: Option<PathBuf>,
    pub task: Option<TaskKind>,
    /// The column whose values each stay on one side of every split.
    pub group: Option<String>,
    /// The column by which the latest rows are held out.
    pub time: Option<String>,
    /// The names of columns, and what the user said of each.
    pub declarations: Vec<(String, Declaration)>,
    /// The names of columns, and whether the user said that letter case counts in each.
    letter_cases: Vec<(String, bool)>,
    pub keeps_outliers: bool,
    pub ignores_time_zones: bool,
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
        if config.photo.is_some() {
            return Err(Error::Setting(format!("{} is only for a table's file", wording.name("photo"))));
        }
        let network = if config.model.as_deref() == Some("linear") { TableNetwork::Linear } else { TableNetwork::Mlp };
        let text_encoder = config.model.clone().filter(|name| !["mlp", "linear"].contains(&name.as_str()));
        let mut contexts = None;
        let mut context_file = None;
        if let Some(context) = &config.context {
            match context.split(['+', ',']).map(str::parse).collect() {
                Ok(ways) => contexts = Some(ways),
                // What is neither a name nor like a path is more likely a mistyped name.
                Err(_) if Path::new(context).exists() || context.contains(['.', '/']) => {
                    context_file = Some(context.into())
                }
                Err(error) => return Err(error),
            }
        }
        let sensitive = config.case_sensitive.iter().map(|name| (name.clone(), true));
        let insensitive = config.case_insensitive.iter().map(|name| (name.clone(), false));
        if let Some(name) = config.case_sensitive.iter().find(|name| config.case_insensitive.contains(name)) {
            let both = format!("{} and {}", wording.name("case_sensitive"), wording.name("case_insensitive"));
            return Err(Error::Setting(format!("the column {name:?} is named by both {both}")));
        }
        let mut declarations = Vec::new();
        for (names, declaration) in [
            (&config.ignore, Declaration::Ignore),
            (&config.numeric, Declaration::UseAs(Kind::Number)),
            (&config.categorical, Declaration::UseAs(Kind::Category)),
            (&config.date, Declaration::UseAs(Kind::Date)),
            (&config.text, Declaration::UseAs(Kind::Text)),
        ] {
            declarations.extend(names.iter().map(|name| (name.clone(), declaration)));
        }
        Ok(Self {
            recipe,
            network,
            text_encoder,
            contexts,
            context_file,
            task: config.task,
            group: config.group.clone(),
            time: config.time.clone(),
            declarations,
            letter_cases: sensitive.chain(insensitive).collect(),
            keeps_outliers: config.keep_outliers,
            ignores_time_zones: config.ignore_time_zones,
            validation: config.validation.clone(),
            format: config.format.clone(),
        })
    }

    /// Checks the columns whose letter case was set, and gives them the names that `find` says that the table has.
    pub(super) fn with_names_in(&self, find: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let mut settings = self.clone();
        for (name, _) in &mut settings.letter_cases {
            *name = find(name)?;
        }
        Ok(settings)
    }

    /// Whether letter case counts in this column, if the user said so.
    pub(super) fn is_case_sensitive(&self, column: &str) -> Option<bool> {
        self.letter_cases.iter().find(|(name, _)| name == column).map(|&(_, counts)| counts)
    }

    /// Whether any setting names a column.
    pub(super) fn names_columns(&self) -> bool {
        self.group.is_some() || self.time.is_some() || !self.declarations.is_empty() || !self.letter_cases.is_empty()
    }

    /// Whether any setting has a meaning only if the table is a file. Marks of missing values have one for a frame too.
    pub(super) fn concerns_files(&self) -> bool {
        let mut only_marks = Format::default();
        only_marks.missing.clone_from(&self.format.missing);
        self.validation.is_some() || self.format != only_marks
    }
}
