//! All that held-out examples have shown of a model, for each situation that an input can be in.

use serde::{Deserialize, Serialize};

use crate::any_task::AnyTask;
use crate::calibration::fitted::Calibration;
use crate::exported::Exported;
use crate::later::horizons::Later;
use crate::record::Record;

/// With fewer groups than this, the coverage of new ones cannot be known to within ten points, at two standard errors.
pub const FEWEST_GROUPS: usize = 36;

/// The calibrations and the records of a model. It is the whole of `calibration.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibrated {
    /// This is for every input that has no new key.
    #[serde(flatten)]
    pub usual: Branch,
    /// There is none if the scores depend on no key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_keys: Option<NewKeys>,
    /// An exported model has this, and no record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exported: Option<Exported>,
}

/// The calibration of one predictor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    /// This is for the dates of training.
    #[serde(flatten)]
    pub calibration: Calibration,
    /// Without its held-out examples there can be no bound, audit or monitoring.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<Record>,
    /// There is none if the scores do not depend on a date.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub later: Option<Later>,
}

/// The calibration of inputs whose key training did not have. It was fitted with whole keys held out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewKeys {
    /// The columns of the key, in words.
    pub key: String,
    /// The number of its values in training.
    pub groups: usize,
    /// The calibration.
    #[serde(flatten)]
    pub branch: Branch,
}

impl NewKeys {
    /// Whether training had enough values of the key. If not, the model abstains on new ones.
    pub fn is_tested(&self) -> bool {
        self.groups >= FEWEST_GROUPS
    }
}

impl Calibrated {
    /// One calibration for every input.
    pub fn new(calibration: Calibration, record: Option<Record>) -> Self {
        Self { usual: Branch { calibration, record, later: None }, new_keys: None, exported: None }
    }

    /// Each record, with a name for its [outputs](Record::outputs).
    pub fn records_mut(&mut self) -> Vec<(&'static str, &mut Record)> {
        let mut branches = vec![(["outputs", "later"], &mut self.usual)];
        branches.extend(self.new_keys.as_mut().map(|new| (["new_keys", "new_keys_later"], &mut new.branch)));
        let mut records = Vec::new();
        for ([name, later_name], Branch { record, later, .. }) in branches {
            records.extend(record.as_mut().map(|record| (name, record)));
            records.extend(later.as_mut().and_then(|later| later.record.as_mut()).map(|record| (later_name, record)));
        }
        records
    }

    pub(crate) fn branches(&self) -> impl Iterator<Item = &Branch> {
        [&self.usual].into_iter().chain(self.new_keys.as_ref().map(|new| &new.branch))
    }

    /// Whether every record fits the task.
    pub fn suits(&self, task: &AnyTask) -> bool {
        self.branches()
            .flat_map(|branch| [branch.record.as_ref(), branch.later_record()])
            .flatten()
            .all(|one| one.suits(task))
    }
}

impl Branch {
    pub(crate) fn forget_records(&mut self) {
        self.record = None;
        if let Some(later) = &mut self.later {
            later.record = None;
        }
    }

    pub(crate) fn later_record(&self) -> Option<&Record> {
        self.later.as_ref()?.record.as_ref()
    }
}
