//! What errors cost, and how many are tolerated.

use std::collections::BTreeMap;

use fseb_metrics::Costs;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// How a model turns its predictions into decisions. By default it names the likeliest class, and abstains at the rate
/// of the [`Policy`](crate::Policy).
///
/// A model keeps the decision that it was trained with, and can be given another later.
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
    /// Predict the class of this name for as few inputs as possible while finding this share of it, with 90% confidence.
    /// There may be one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub min_recall: BTreeMap<String, f64>,
    /// The share of the inputs that each class of these names now makes up. The other classes keep their proportions.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub base_rate: BTreeMap<String, f64>,
}

/// The index of the class that this setting names.
fn find_class(classes: &[String], name: &String, setting: &'static str) -> Result<usize> {
    let unknown = || Error::UnknownClass { setting, name: name.clone(), classes: classes.into() };
    classes.iter().position(|class| class == name).ok_or_else(unknown)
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

    /// Sets [`min_recall`](Self::min_recall).
    pub fn with_min_recall(mut self, class: impl Into<String>, recall: f64) -> Self {
        self.min_recall.insert(class.into(), recall);
        self
    }

    /// Sets the [`base_rate`](Self::base_rate) of one class.
    pub fn with_base_rate(mut self, class: impl Into<String>, share: f64) -> Self {
        self.base_rate.insert(class.into(), share);
        self
    }

    /// Takes each setting that `other` has, and keeps the rest. Its costs replace all of these, and so do its base rates.
    pub fn overruled_by(self, other: Self) -> Self {
        Self {
            max_error: other.max_error.or(self.max_error),
            tolerance: other.tolerance.or(self.tolerance),
            cost: if other.cost.is_empty() { self.cost } else { other.cost },
            abstain_cost: other.abstain_cost.or(self.abstain_cost),
            min_recall: if other.min_recall.is_empty() { self.min_recall } else { other.min_recall },
            base_rate: if other.base_rate.is_empty() { self.base_rate } else { other.base_rate },
        }
    }

    /// Drops the settings that take the place of the abstain rate.
    pub fn abstaining_by_rate(self) -> Self {
        Self { max_error: None, abstain_cost: None, ..self }
    }

    /// Gives each class that the settings name the spelling that `spelling_of` returns for it.
    pub fn respelt(self, spelling_of: impl Fn(String) -> String) -> Self {
        let respell_answers = |cost| match cost {
            Cost::ByAnswer(costs) => {
                Cost::ByAnswer(costs.into_iter().map(|(answer, cost)| (spelling_of(answer), cost)).collect())
            }
            any => any,
        };
        let cost = self.cost.into_iter().map(|(class, cost)| (spelling_of(class), respell_answers(cost))).collect();
        let [min_recall, base_rate] = [self.min_recall, self.base_rate]
            .map(|shares| shares.into_iter().map(|(class, share)| (spelling_of(class), share)).collect());
        Self { cost, min_recall, base_rate, ..self }
    }

    /// Whether nothing is set.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the abstain rate has no say under this decision.
    pub fn replaces_rate(&self) -> bool {
        self.max_error.is_some() || self.abstain_cost.is_some()
    }

    /// Checks the ranges of the settings.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        if self.max_error.is_some_and(|share| !(share > 0.0 && share < 1.0)) {
            return Err(Error::Setting { name: "max_error", why: "must be between 0 and 1, such as 0.05" });
        }
        for (name, amount) in [("tolerance", self.tolerance), ("abstain_cost", self.abstain_cost)] {
            if amount.is_some_and(|amount| !amount.is_finite() || amount < 0.0) {
                return Err(Error::Setting { name, why: "must be at least 0" });
            }
        }
        for (name, shares) in [("min_recall", &self.min_recall), ("base_rate", &self.base_rate)] {
            if shares.values().any(|&share| !(share > 0.0 && share < 1.0)) {
                return Err(Error::Setting { name, why: "must be above 0 and below 1" });
            }
        }
        if self.min_recall.len() > 1 {
            return Err(Error::Setting { name: "min_recall", why: "takes one class, since an input gets one answer" });
        }
        Ok(())
    }

    /// The class that is to be found, and the share of it.
    pub(crate) fn recall_of(&self, classes: &[String]) -> Result<Option<(usize, f64)>> {
        let with_index = |(name, &recall)| Ok((find_class(classes, name, "min_recall")?, recall));
        self.min_recall.iter().next().map(with_index).transpose()
    }

    /// The base rate of each of these classes, if it is set.
    pub(crate) fn base_rates(&self, classes: &[String]) -> Result<Vec<Option<f64>>> {
        let mut rates = vec![None; classes.len()];
        for (name, &rate) in &self.base_rate {
            rates[find_class(classes, name, "base_rate")?] = Some(rate);
        }
        let sum: f64 = self.base_rate.values().sum();
        let adds_up = if rates.contains(&None) { sum < 1.0 } else { (sum - 1.0).abs() < 1e-3 };
        if !adds_up && !self.base_rate.is_empty() {
            let why = "must add up to 1 if it names every class, and otherwise to less";
            return Err(Error::Setting { name: "base_rate", why });
        }
        Ok(rates)
    }

    /// The matrix of the costs of these classes, if any cost is set.
    pub(crate) fn costs(&self, classes: &[String]) -> Result<Option<Costs>> {
        if self.cost.is_empty() && self.abstain_cost.is_none() {
            return Ok(None);
        }
        let find = |name| find_class(classes, name, "cost");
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
        Costs::new(matrix).map(Some).map_err(|_| Error::Setting { name: "cost", why: "must be at least 0" })
    }
}
