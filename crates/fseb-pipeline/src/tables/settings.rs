//! The settings for training on a table, once they have been checked.

use std::path::Path;
use std::sync::Arc;

use fseb_error::{Error, Result};
use fseb_folds::{Predecessor, RecipeSettings};
use fseb_inputs::Schema;
use fseb_message::{Message, message};
use fseb_prepare::{ColumnSettings, Declaration};
use fseb_table::Kind;

use super::disturbance::Disturbance;
use crate::config::Config;
use crate::fine_tuning::job::check_single_encoder;

#[derive(Clone)]
pub(crate) struct TableSettings {
    pub columns: ColumnSettings,
    pub recipe: RecipeSettings,
    pub network: TableNetwork,
    /// The encoder of any text, if the user chose one.
    pub text_encoder: Option<String>,
    /// Whether that encoder is to be fine-tuned.
    pub(super) fine_tunes: bool,
    /// Whether it computes in int8.
    pub(super) is_int8: bool,
    /// The kinds of context points, if the user chose them.
    pub(super) contexts: Option<Vec<Disturbance>>,
    /// The model to go on from.
    pub(super) old: Option<Arc<Predecessor>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TableNetwork {
    Mlp,
    Linear,
}

impl TableSettings {
    pub(crate) fn new(config: &Config, old: Option<Arc<Predecessor>>) -> Result<Self> {
        if old.as_ref().is_some_and(|old| old.manifest.inputs.schema().is_none()) {
            return Err(Error::Unfit("the old model takes photos, not a table".into()));
        }
        let recipe = config.recipe_settings()?;
        config.refuse_any(&["image_size"], "is only for photos")?;
        // An update keeps the old encoder as it is, even if that was fine-tuned.
        let fine_tunes = config.fine_tune && old.is_none();
        if fine_tunes {
            check_single_encoder(&recipe)?;
        }
        config.refuse_any(&["photo"], "is only for a table's file")?;

        if config.split.is_some() {
            let at_random = Message::setting_with_value("split", "random");
            config.refuse_any(&["group", "time", "validation"], message!["does not go with ", at_random])?;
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

        let columns = ColumnSettings {
            task: config.task,
            group: config.group.clone(),
            time: config.time.clone(),
            split: config.split,
            weight: config.weight.clone(),
            declarations: declarations(config),
            letter_cases: letter_cases(config)?,
            names_encoder: text_encoder.is_some(),
            keeps_outliers: config.keep_outliers,
            ignores_time_zones: config.ignore_time_zones,
            validation: config.validation.clone(),
            context_file,
            format: config.format.clone(),
        };
        Ok(Self { columns, recipe, network, text_encoder, fine_tunes, is_int8: config.int8, contexts, old })
    }

    /// The same settings, with all of the recipe but its method left to the defaults.
    pub(super) fn with_method_only(&self) -> Self {
        Self { recipe: self.recipe.method_only(), ..self.clone() }
    }

    pub(super) fn old_schema(&self) -> Option<&Schema> {
        self.old.as_ref()?.manifest.inputs.schema()
    }
}

fn declarations(config: &Config) -> Vec<(String, Declaration)> {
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
    declarations
}

fn letter_cases(config: &Config) -> Result<Vec<(String, bool)>> {
    if let Some(name) = config.case_sensitive.iter().find(|name| config.case_insensitive.contains(name)) {
        let [sensitive, insensitive] = ["case_sensitive", "case_insensitive"].map(Message::setting);
        return Err(Error::Setting(message!["the column {name:?} is named by both ", sensitive, " and ", insensitive]));
    }
    let sensitive = config.case_sensitive.iter().map(|name| (name.clone(), true));
    Ok(sensitive.chain(config.case_insensitive.iter().map(|name| (name.clone(), false))).collect())
}
