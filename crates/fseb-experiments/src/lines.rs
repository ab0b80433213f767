//! Runs, grouped by their settings.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::method::Method;
use crate::results::Row;

/// A row of a recipe.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub method: Method,
    pub ensemble: u32,
    pub context: String,
    pub label: String,
    /// All that has a bearing on the result, but for the seed and the backend.
    pub settings: Value,
}

impl Entry {
    /// The method, and the size of an ensemble.
    pub(crate) fn name(&self) -> String {
        if self.ensemble > 1 { format!("{} ×{}", self.method, self.ensemble) } else { self.method.to_string() }
    }

    pub(crate) fn title(&self) -> String {
        let parts: [&str; 3] = [&self.name(), if self.method.has_contexts() { &self.context } else { "" }, &self.label];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }

    /// The name, if none of the other `lines` has it, and otherwise the title.
    pub(crate) fn short_title(&self, lines: &[Line]) -> String {
        let is_alone = lines.iter().filter(|line| line.entry.name() == self.name()).count() == 1;
        if is_alone { self.name() } else { self.title() }
    }

    /// The name of a run's folder.
    pub(crate) fn key(&self, seed: u64, backend: &str) -> String {
        let digest = Sha256::digest(format!("{} {backend}", self.settings));
        let digits = hex::encode(&digest[..5]);
        format!("{}-{digits}-seed-{seed}", self.method)
    }
}

/// The runs of one entry on one backend: a line of a table.
pub(crate) struct Line<'a> {
    pub entry: Entry,
    /// By seed.
    pub rows: Vec<&'a Row>,
}

/// The lines of `recipe` that have runs, and then the other runs, labelled with how they differ from it.
pub(crate) fn lines<'a>(recipe: &[Entry], rows: &'a [Row]) -> Vec<Line<'a>> {
    let mut lines: Vec<(usize, Line)> = Vec::new();
    for row in rows {
        let is_alike = |other: &Row| (&other.settings, &other.origin.backend) == (&row.settings, &row.origin.backend);
        if let Some((_, line)) = lines.iter_mut().find(|(_, line)| is_alike(line.rows[0])) {
            line.rows.push(row);
            continue;
        }
        let changes = |entry: &Entry| differences(&entry.settings, &row.settings);
        let nearest =
            recipe.iter().enumerate().min_by_key(|(_, entry)| (entry.method != row.method, changes(entry).len()));
        let Some((place, entry)) = nearest else { break };
        let changes = changes(entry);
        let place = if changes.is_empty() { place } else { recipe.len() };
        let shown = changes.iter().filter(|(key, _)| !["method", "context", "ensemble"].contains(&&**key));
        let backend = Some(row.origin.backend.clone()).filter(|backend| backend != "cpu");
        let label = Some(entry.label.clone()).filter(|label| !label.is_empty()).into_iter();
        let label = label.chain(shown.map(|(key, value)| name_of_change(key, value))).chain(backend);
        let entry = Entry {
            method: row.method,
            ensemble: row.ensemble,
            context: row.context.clone(),
            label: label.collect::<Vec<_>>().join(", "),
            settings: row.settings.clone(),
        };
        lines.push((place, Line { entry, rows: vec![row] }));
    }
    lines.sort_by_key(|(place, _)| *place);
    lines.iter_mut().for_each(|(_, line)| line.rows.sort_by_key(|row| row.seed));
    lines.into_iter().map(|(_, line)| line).collect()
}

/// A setting that is left out, as an empty list is, has the value null.
fn name_of_change(key: &str, value: &Value) -> String {
    if value.is_null() { format!("no {key}") } else { format!("{key}={value}").replace('"', "") }
}

/// The dotted keys in which `new` differs from `old`, with their values in `new`.
pub(crate) fn differences(old: &Value, new: &Value) -> Vec<(String, Value)> {
    let (Value::Object(old_table), Value::Object(new_table)) = (old, new) else {
        return Vec::from_iter((old != new).then(|| (String::new(), new.clone())));
    };
    let keys = new_table.keys().chain(old_table.keys().filter(|key| !new_table.contains_key(*key)));
    let below = |key: &String| {
        let named = |(rest, value): (String, _)| {
            ([key, &rest].map(String::as_str).join(".").trim_end_matches('.').into(), value)
        };
        differences(&old[key], &new[key]).into_iter().map(named).collect::<Vec<_>>()
    };
    keys.flat_map(below).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_label_names_the_settings_that_a_run_changes_or_lacks() {
        let written = json!({ "setup": { "head": [512], "network": "small" } });
        let (context, label) = ("box".into(), String::new());
        let entry = Entry { method: Method::EB_MAP, ensemble: 1, context, label, settings: written };
        let row = json!({
            "run": "", "method": "eb-map", "ensemble": 1, "context": "box", "seed": 0,
            "tier": "cpu", "commit": "", "hardware": "", "backend": "cpu", "settings": { "setup": { "network": "large" } },
        });
        let rows = [serde_json::from_value(row).unwrap()];
        assert_eq!(lines(&[entry], &rows)[0].entry.label, "setup.network=large, no setup.head");
    }
}
