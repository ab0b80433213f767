//! What is asked of a model.

use fseb_decide::{Decision, Policy};
use fseb_error::{Error, Result};
use fseb_message::{Message, Wording, message};
use fseb_metrics::Promise;
use fseb_table::BadCells;

/// What is asked of a model. For all that is left out, the model's own decision and policy apply.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
#[must_use]
pub struct Request {
    /// This takes the place of the model's [default policy](crate::Model::default_policy). The next three overrule both.
    pub policy: Option<Policy>,
    /// How often a set or an interval should hold the truth.
    pub coverage: Option<f64>,
    /// The share of ordinary inputs to abstain on. It sets the model's own bound on errors and cost of abstaining aside.
    pub abstain_rate: Option<f64>,
    /// For whom sets keep their coverage.
    pub sets: Option<Promise>,
    /// What this sets [overrules](Decision::overruled_by) the model's decision.
    pub decision: Decision,
    /// Whether each prediction gets an explanation, which takes many times as long.
    pub explain: bool,
    /// Whether each row gets [remarks](crate::Outcome::remarks) on its values.
    pub remarks: bool,
    /// For a number, the levels of the quantiles that a [row](crate::rows::RowLayout) has.
    pub quantiles: Vec<f64>,
    /// The columns of a table's file that are carried over into the rows.
    pub keep: Vec<String>,
    /// Whether a cell that cannot be read is an error, or makes its row abstain at any rate.
    pub bad_cells: BadCells,
    /// How the findings of monitoring name a setting.
    pub wording: Wording,
}

impl From<&Policy> for Request {
    fn from(policy: &Policy) -> Self {
        Self { policy: Some(*policy), ..Self::default() }
    }
}

impl Request {
    /// Checks all that can be checked without a model, as every prediction also does.
    pub fn check(&self) -> Result<()> {
        self.policy_over(Policy::default()).check()?;
        if self.abstain_rate.is_some() && self.decision.replaces_rate() {
            return Err(fseb_decide::Error::RateBesideDecision.into());
        }
        for (place, level) in self.quantiles.iter().enumerate() {
            let quantiles = Message::setting("quantiles");
            if !(*level > 0.0 && *level < 1.0) {
                return Err(Error::Setting(message![quantiles, " must be between 0 and 1, such as 0.9"]));
            }
            if self.quantiles[..place].contains(level) {
                return Err(Error::Setting(message![quantiles, " has {level} twice"]));
            }
        }
        Ok(())
    }

    /// The policy that results, for a model whose default is `usual`.
    pub(crate) fn policy_over(&self, usual: Policy) -> Policy {
        let policy = self.policy.unwrap_or(usual);
        policy
            .with_coverage(self.coverage.unwrap_or(policy.coverage))
            .with_abstain_rate(self.abstain_rate.unwrap_or(policy.abstain_rate))
            .with_promise(self.sets.unwrap_or(policy.promise))
            .with_explanations(self.explain || policy.explain)
    }

    /// The decision that results, for a model that has this one.
    pub(crate) fn decision_over(&self, own: Decision) -> Decision {
        let own = if self.abstain_rate.is_some() { own.abstaining_by_rate() } else { own };
        own.overruled_by(self.decision.clone())
    }
}
