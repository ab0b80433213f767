//! `results.json`: every run that has finished in a folder.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::method::Method;

pub(crate) const FILE: &str = "results.json";

/// Named figures of one run.
pub(crate) type Scores = Map<String, Value>;

/// The fields of a summary.
pub(crate) fn scores_of(summary: impl Serialize) -> serde_json::Result<Scores> {
    serde_json::from_value(serde_json::to_value(summary)?)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Results {
    pub experiment: String,
    /// That of the latest run.
    #[serde(flatten)]
    pub origin: Origin,
    pub rows: Vec<Row>,
}

/// Where a run was made.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub tier: String,
    pub commit: String,
    pub hardware: String,
    pub backend: String,
}

/// The scores of one run, or of one of its data sets and splits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Row {
    /// The name of its folder under `runs`.
    pub run: String,
    pub method: Method,
    pub ensemble: u32,
    pub context: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub label: String,
    pub seed: u64,
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(flatten)]
    pub scores: Scores,
    pub settings: Value,
}

impl Row {
    pub(crate) fn number(&self, key: &str) -> Option<f64> {
        self.scores.get(key)?.as_f64()
    }

    pub(crate) fn dataset(&self) -> Option<&str> {
        self.scores.get("dataset")?.as_str()
    }
}

impl Results {
    /// Empty, if there is no such file.
    pub(crate) fn read(path: &Path, experiment: &str) -> Result<Self> {
        if !path.exists() {
            return Ok(Self { experiment: experiment.into(), origin: Origin::default(), rows: Vec::new() });
        }
        let read = || -> Result<Self> { Ok(serde_json::from_slice(&std::fs::read(path)?)?) };
        read().with_context(|| format!("cannot add to {}; move it away, or give --out another folder", path.display()))
    }

    /// JSON with a line for each row, so that a new run is a small change.
    pub(crate) fn to_json(&self) -> Result<String> {
        let head = serde_json::to_string(&Self { rows: Vec::new(), ..self.clone() })?;
        let rows = self.rows.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("{}\n{}\n]}}\n", head.trim_end_matches("]}"), rows.join(",\n")))
    }
}
