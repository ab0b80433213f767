//! Python's keyword arguments, as the library's settings and in its messages.

use fseb::{Config, Error, Setting, Wording};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// These settings concern files, and have no keyword. A file of context points can still draw a message that names one.
const OF_THE_COMMAND: [&str; 14] = [
    "abstain_on_bad_cells",
    "by",
    "date_order",
    "decimal",
    "encoding",
    "header_line",
    "ignore_time_zones",
    "keep",
    "not_missing",
    "photo",
    "resume",
    "separator",
    "sheet",
    "validation",
];

pub(crate) const KEYWORDS: Wording = Wording::new(keyword);

fn keyword(setting: Setting) -> String {
    match (setting.name, setting.value) {
        ("task", Some("classify")) => "fseb.Classifier".into(),
        ("task", Some(_)) => "fseb.Regressor".into(),
        ("target", _) => "y".into(),
        ("out", _) => "folder".into(),
        ("from", _) => "`from_model`".into(),
        ("base_rate", Some(value)) if let Some((class, share)) = value.rsplit_once('=') => {
            format!("base_rate={{{class:?}: {share}}}")
        }
        (name, _) if OF_THE_COMMAND.contains(&name) => {
            format!("{} (with the command `fseb`)", Wording::default().write(setting))
        }
        (name, None) if name == "force" || takes(name, json!(true)) => format!("{name}=True"),
        (name, None) => format!("`{name}`"),
        (name, Some(value)) if takes(name, json!([])) => format!("{name}=[{value:?}]"),
        (name, Some(value)) if !setting.value_is_from_data && value.parse::<f64>().is_ok() => format!("{name}={value}"),
        (name, Some(value)) => format!("{name}={value:?}"),
    }
}

/// Whether the setting of a training that has this name can have this value.
fn takes(name: &str, value: Value) -> bool {
    serde_json::from_value::<Config>(json!({ name: value })).is_ok()
}

/// Reads settings from a JSON object. Each keyword is first read alone, so that an error can name it.
pub(crate) fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    let keywords: Map<String, Value> = serde_json::from_str(json)?;
    for (name, value) in &keywords {
        let alone = serde_json::from_value::<T>(json!({ name: value }));
        alone.map_err(|cause| Error::Setting(format!("`{name}` cannot be {value}: {cause}").into()))?;
    }
    Ok(serde_json::from_value(keywords.into())?)
}
