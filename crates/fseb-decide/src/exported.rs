//! What an exported model keeps in place of its held-out examples.

use fseb_metrics::Histogram;
use serde::{Deserialize, Serialize};

use crate::any_task::AnyTask;
use crate::decision::Decision;
use crate::error::{Error, Result};
use crate::rule::BranchRules;

/// What the held-out examples had shown when a model was exported without them. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exported {
    /// The rules of its decision, for each branch.
    pub(crate) rules: Vec<BranchRules>,
    /// The distribution of each column of a table, which explanations need. A model of format 1 has none.
    pub(crate) histograms: Option<Vec<Histogram>>,
}

impl Exported {
    /// The saved rules, which must be those of this decision and of so many branches.
    pub(crate) fn rules_of(&self, decision: &Decision, task: &AnyTask, branches: usize) -> Result<Vec<BranchRules>> {
        if self.rules.len() != branches {
            return Err(Error::OtherTask);
        }
        if self.rules[0].within.decision != *decision {
            return Err(Error::Exported { purpose: "another decision" });
        }
        let restored = |BranchRules { within, later }: &BranchRules| {
            let later = later.as_ref().map(|rule| rule.restored(task)).transpose()?;
            Ok(BranchRules { within: within.restored(task)?, later })
        };
        self.rules.iter().map(restored).collect()
    }
}
