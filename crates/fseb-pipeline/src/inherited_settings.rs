//! The settings that a training takes over from the model that it goes on from.

use fseb_decide::AnyTask;
use fseb_error::{Error, Result};
use fseb_folds::Predecessor;
use fseb_inputs::Coding;
use fseb_message::{Message, message};
use fseb_prepare::TaskKind;
use fseb_table::{Kind, find_name};

use crate::config::Config;

impl Config {
    /// The settings that an older model was given.
    pub(crate) fn of(predecessor: &Predecessor) -> Self {
        serde_json::from_value(predecessor.manifest.config["given"].clone()).unwrap_or_default()
    }

    /// Fills in the settings that are not given with the old model's.
    pub(crate) fn completed_by(&self, predecessor: &Predecessor) -> Result<Self> {
        let given = self;
        let old = Self::of(predecessor);
        let mut config = given.clone();
        let of_network = [
            ("model", given.model.is_some() && given.without_folders().model != old.model),
            ("ensemble", given.ensemble.is_some() && given.ensemble != old.ensemble),
            ("image_size", given.image_size.is_some() && given.image_size != old.image_size),
            ("fine_tune", given.fine_tune && !old.fine_tune),
            ("int8", given.int8 && !old.int8),
        ];
        if let Some((name, _)) = of_network.into_iter().find(|&(_, differs)| differs) {
            let from = Message::setting("from");
            return Err(Error::Setting(message![
                Message::setting(name),
                " cannot change, as ",
                from,
                " keeps the old networks"
            ]));
        }
        (config.model, config.ensemble) = (old.model.clone(), old.ensemble);
        (config.image_size, config.fine_tune, config.int8) = (old.image_size, old.fine_tune, old.int8);
        if given.method == Config::default().method {
            config.method = old.method;
        }
        config.set_decision(predecessor.manifest.decision.clone().overruled_by(given.decision()));
        let task = match predecessor.manifest.task {
            AnyTask::Classify(_) => TaskKind::Classify,
            AnyTask::Regress(_) => TaskKind::Regress,
            AnyTask::Tags(_) => TaskKind::Tags,
        };
        if config.task.replace(task).is_some_and(|given| given != task) {
            return Err(Error::Setting(message![Message::setting("task"), " differs from that of the old model"]));
        }
        let Some(schema) = predecessor.manifest.inputs.schema() else { return Ok(config) };

        config.keep_outliers |= old.keep_outliers;
        config.ignore_time_zones |= old.ignore_time_zones;
        config.format = schema.with_marks(config.format);
        for feature in &schema.features {
            let declared = match feature.coding {
                // A time of day cannot be declared, and is found again.
                _ if feature.kind == Kind::Time => continue,
                Coding::Number(_) => &mut config.numeric,
                Coding::Date { .. } => &mut config.date,
                Coding::Category(_) => &mut config.categorical,
            };
            declared.push(feature.name.clone());
        }
        config.text.extend(schema.texts.iter().map(|text| text.name.clone()));
        Ok(config)
    }

    /// Adds the roles that the old model gave to columns, where a table of these `names` has them.
    pub(crate) fn with_roles_of(self, predecessor: &Predecessor, names: &[&str]) -> Self {
        let mut config = self;
        let old = Self::of(predecessor);
        let is_here = |name: &&String| find_name(names, name).is_some();
        config.weight = config.weight.or(old.weight.as_ref().filter(is_here).cloned());
        config.photo = config.photo.or(old.photo.as_ref().filter(is_here).cloned());
        if config.split.is_none() {
            config.group = config.group.or(old.group.as_ref().filter(is_here).cloned());
            config.time = config.time.or(old.time.as_ref().filter(is_here).cloned());
        }
        if config.group.is_none() && config.time.is_none() && config.validation.is_none() {
            config.split = config.split.or(old.split);
        }
        config.ignore.extend(old.ignore.iter().filter(is_here).cloned());
        config.case_sensitive.extend(old.case_sensitive.iter().filter(is_here).cloned());
        config.case_insensitive.extend(old.case_insensitive.iter().filter(is_here).cloned());
        config
    }
}
