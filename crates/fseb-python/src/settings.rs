//! Python's keyword arguments, as the library's settings and in its messages.

use fseb::{Error, Setting, Wording};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// The keywords that take a list of columns.
const LISTS: [&str; 7] = ["ignore", "numeric", "categorical", "date", "text", "case_sensitive", "case_insensitive"];
const SWITCHES: [&str; 3] = ["force", "fine_tune", "keep_outliers"];
/// These settings concern files, and have no keyword. A file of context points can still draw a message that names one.
const OF_THE_COMMAND: [&str; 12] = [
    "abstain_on_bad_cells",
    "date_order",
    "decimal",
    "encoding",
    "header_line",
    "ignore_time_zones",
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
        (name, value) if OF_THE_COMMAND.contains(&name) => {
            let flags = Wording::default();
            format!(
                "{} (with the command `fseb`)",
                value.map_or(flags.name(name), |value| flags.with_value(name, value))
            )
        }
        (name, None) if SWITCHES.contains(&name) => format!("{name}=True"),
        (name, None) => format!("`{name}`"),
        (name, Some(value)) if LISTS.contains(&name) => format!("{name}=[{value:?}]"),
        (name, Some(value)) if !setting.value_is_from_data && value.parse::<f64>().is_ok() => format!("{name}={value}"),
        (name, Some(value)) => format!("{name}={value:?}"),
    }
}

/// Reads settings from a JSON object. Each keyword is first read alone, so that an error can name it.
pub(crate) fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    let keywords: Map<String, Value> = serde_json::from_str(json)?;
    for (name, value) in &keywords {
        let alone = serde_json::from_value::<T>(json!({ name: value }));
        alone.map_err(|cause| Error::Setting(format!("`{name}` cannot be {value}: {cause}")))?;
    }
    Ok(serde_json::from_value(keywords.into())?)
}
