//! `model.json`. docs/model-format.md describes it, and any change here is a change of format.

use fseb_models::Architecture;
use serde::{Deserialize, Serialize};

use super::folder::MANIFEST;
use crate::error::At;
use crate::photos::Setup;
use crate::tables::Schema;
use crate::task::Task;
use crate::{Error, Result, Scores};

pub(crate) const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format_version: u64,
    pub task: Task,
    pub inputs: Inputs,
    pub committees: Vec<Roster>,
    pub summary: Summary,
    /// The settings as they were given, and the recipes that were made from them. Loading does not read them.
    pub config: serde_json::Value,
    /// Of the settings and the data.
    pub fingerprint: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Inputs {
    Table(Schema),
    Photos(Setup),
}

/// What the networks of a committee see, and what they say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    /// They predict from a table's numbers as they are, or from photos.
    Plain,
    /// They predict from numbers that are also cut into bins.
    Binned,
    /// They tell context points from the data.
    Detector,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Binned => "binned",
            Self::Detector => "detector",
        }
    }
}

/// A committee without its weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Roster {
    pub role: Role,
    /// Its share of the prediction.
    pub share: f64,
    /// The networks of each member: one, or the draws of a Bayesian method.
    pub draws: usize,
    /// One for each member.
    pub temperatures: Vec<f64>,
}

impl Roster {
    /// What the names of one network's tensors begin with.
    pub(crate) fn prefix(&self, member: usize, draw: usize) -> String {
        format!("{}.{member}.{draw}.", self.role.name())
    }
}

/// What training decided, and how the model did.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// What was made of the data, what was chosen and why, in words.
    pub notes: Vec<String>,
    /// What may make the model or its scores misleading.
    pub warnings: Vec<String>,
    /// Under the default [`Policy`](crate::Policy), on examples that neither trained nor calibrated the networks that
    /// predicted them.
    pub scores: Scores,
    /// The scores of ignoring the inputs: of the classes' frequencies, or of the target's mean and spread.
    pub baseline: Scores,
}

impl Manifest {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }

        let Version { format_version } = serde_json::from_slice(bytes).map_err(damaged).at(MANIFEST)?;
        if format_version > FORMAT_VERSION {
            return Err(Error::NewerFormat { found: format_version, known: FORMAT_VERSION });
        }
        let manifest: Self = serde_json::from_slice(bytes).map_err(damaged).at(MANIFEST)?;
        if let Inputs::Photos(setup) = &manifest.inputs {
            setup.architecture.parse::<Architecture>().at(MANIFEST)?;
        }
        let staffed = |roster: &Roster| roster.draws > 0 && !roster.temperatures.is_empty();
        let predicts = manifest.committees.iter().any(|roster| roster.role != Role::Detector);
        match predicts && manifest.committees.iter().all(staffed) && manifest.task.outputs() > 1 {
            true => Ok(manifest),
            false => Err(damaged("it lacks networks or classes")).at(MANIFEST),
        }
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the file is truncated or damaged ({cause})")
}
