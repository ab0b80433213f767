//! What errors cost, and how many are tolerated.

use std::collections::BTreeMap;

use fseb_data::table::{CategoryIndex, Wording};
use fseb_metrics::Costs;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::task::Task;
use crate::words::listed;

/// How a model turns its predictions into decisions. By default it names the likeliest class, and abstains at the rate
/// of the [`Policy`](crate::Policy).
///
/// A model keeps the decision that it was trained with, and [`Model::deciding`](crate::Model::deciding) gives it another.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Decision {
    /// Answer as many inputs as possible while at most this share of the answers is wrong, with 90% confidence. It takes
    /// the place of the abstain rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    /// A predicted number is wrong if it misses by more than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// What a wrong answer costs, by the name of the true class. One that is not listed costs 1.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub cost: BTreeMap<String, Cost>,
    /// Abstain where the expected cost of answering is above this. It takes the place of the abstain rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abstain_cost: Option<f64>,
}

/// What a wrong answer costs for an input of one true class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a cost, or a table of the cost of each answer")]
pub enum Cost {
    /// Every wrong answer costs this.
    Any(f64),
    /// The cost of each answer, by its name. A wrong one that is not listed costs 1.
    ByAnswer(BTreeMap<String, f64>),
}

impl Decision {
    /// Sets [`max_error`](Self::max_error).
    pub fn with_max_error(self, max_error: f64) -> Self {
        Self { max_error: Some(max_error), ..self }
    }

    /// Sets [`tolerance`](Self::tolerance).
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Sets the cost of any wrong answer for an input of this true class.
    pub fn with_cost(mut self, class: impl Into<String>, cost: f64) -> Self {
        self.cost.insert(class.into(), Cost::Any(cost));
        self
    }

    /// Sets [`abstain_cost`](Self::abstain_cost).
    pub fn with_abstain_cost(self, abstain_cost: f64) -> Self {
        Self { abstain_cost: Some(abstain_cost), ..self }
    }

    /// Takes each setting that `other` has, and keeps the rest. Its costs replace all of these.
    pub fn overruled_by(self, other: Self) -> Self {
        Self {
            max_error: other.max_error.or(self.max_error),
            tolerance: other.tolerance.or(self.tolerance),
            cost: if other.cost.is_empty() { self.cost } else { other.cost },
            abstain_cost: other.abstain_cost.or(self.abstain_cost),
        }
    }

    /// Drops the settings that take the place of the abstain rate.
    pub fn abstaining_by_rate(self) -> Self {
        Self { max_error: None, abstain_cost: None, ..self }
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Checks the ranges of the settings, and that they suit the task.
    pub(crate) fn check(&self, task: &Task, wording: Wording) -> Result<()> {
        let refuse = |name, why: &str| Err(Error::Setting(format!("{} {why}", wording.name(name))));
        let is_bad = |amount: Option<f64>| amount.is_some_and(|amount| !amount.is_finite() || amount < 0.0);
        if self.max_error.is_some_and(|share| !(share > 0.0 && share < 1.0)) {
            return refuse("max_error", "must be between 0 and 1, such as 0.05");
        }
        if is_bad(self.tolerance) {
            return refuse("tolerance", "must be at least 0");
        }
        if is_bad(self.abstain_cost) {
            return refuse("abstain_cost", "must be at least 0");
        }
        let for_classes = "is for a model of classes, and this one predicts a number";
        match task {
            Task::Classify { .. } if self.tolerance.is_some() => {
                refuse("tolerance", "is for a model of a number, and this one predicts classes")
            }
            Task::Regress { .. } if !self.cost.is_empty() => refuse("cost", for_classes),
            Task::Regress { .. } if self.abstain_cost.is_some() => refuse("abstain_cost", for_classes),
            Task::Regress { .. } if self.max_error.is_some() && self.tolerance.is_none() => {
                let tolerance = wording.name("tolerance");
                refuse("max_error", &format!("needs {tolerance} for a number: the largest miss that is not an error"))
            }
            _ => self.costs(task, wording).map(drop),
        }
    }

    /// The matrix of costs, if any cost is set.
    pub(super) fn costs(&self, task: &Task, wording: Wording) -> Result<Option<Costs>> {
        let Task::Classify { classes } = task else { return Ok(None) };
        if self.cost.is_empty() && self.abstain_cost.is_none() {
            return Ok(None);
        }
        let setting = wording.name("cost");
        let index = CategoryIndex::new(classes);
        let find = |name: &String| {
            let cause = || format!("{setting} names {name:?}, which is none of the classes {}", listed(classes));
            index.find(name).ok_or_else(|| Error::Setting(cause()))
        };
        let mut matrix = 1.0 - Array2::<f64>::eye(classes.len());
        for (name, cost) in &self.cost {
            let truth = find(name)?;
            match cost {
                &Cost::Any(cost) => {
                    matrix.row_mut(truth).fill(cost);
                    matrix[[truth, truth]] = 0.0;
                }
                Cost::ByAnswer(costs) => {
                    for (answer, &cost) in costs {
                        matrix[[truth, find(answer)?]] = cost;
                    }
                }
            }
        }
        Costs::new(matrix).map(Some).map_err(|_| Error::Setting(format!("{setting} must be at least 0")))
    }
}
