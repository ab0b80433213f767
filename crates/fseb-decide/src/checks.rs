//! Values that are unlike any in training, and which of them are a reason to abstain.
//!
//! In a wide table with scattered blanks or many rare categories, ordinary rows often have such a value. Held-out rows
//! show how often, and a kind of check that too many of them fail then tolerates its milder failures.

use fseb_message::shortened;
use serde::{Deserialize, Serialize};

use crate::prediction::Reason;

/// A value that is unlike any in training, such as a number far out of range.
#[derive(Debug, Clone, PartialEq)]
pub struct FailedCheck {
    pub(crate) reason: Reason,
    /// How badly the check failed, from 0 upward.
    pub(crate) excess: f64,
    /// Whether the value can only be an error, such as a change of units. That is never tolerated.
    pub(crate) is_gross: bool,
}

/// The worst failure of each kind that one input has.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct FailedChecks(Vec<FailedCheck>);

/// For each kind of check, the greatest excess that is no reason to abstain, if any is tolerated.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Tolerances {
    /// For a missing value, whose excess is 0.
    pub missing: Option<f64>,
    /// For a category that training never had.
    pub unseen_category: Option<f64>,
    /// For a number out of range, or a date that is too early.
    pub out_of_range: Option<f64>,
}

impl FailedCheck {
    /// The failure of a cell that is empty in a column where training had no such cell.
    pub fn missing(column: &str) -> Self {
        Self { reason: Reason::Missing { column: column.into() }, excess: 0.0, is_gross: false }
    }

    /// The failure of a number outside the `range` of training.
    pub fn out_of_range(column: &str, value: f64, range: [f64; 2], excess: f64, is_gross: bool) -> Self {
        Self { reason: Reason::OutOfRange { column: column.into(), value, range }, excess, is_gross }
    }

    /// The failure of a date that is long before those of training.
    pub fn too_early(column: &str, value: String, excess: f64) -> Self {
        Self { reason: Reason::TooEarly { column: column.into(), value }, excess, is_gross: false }
    }

    /// The failure of a category that training never had.
    pub fn unseen_category(column: &str, value: &str, excess: f64) -> Self {
        let reason = Reason::UnseenCategory { column: column.into(), value: shortened(value) };
        Self { reason, excess, is_gross: false }
    }

    fn is_worse_than(&self, other: &Self) -> bool {
        (self.is_gross, self.excess) > (other.is_gross, other.excess)
    }
}

impl FailedChecks {
    /// Keeps this failure, unless there is a worse one of its kind.
    pub fn add(&mut self, failed: FailedCheck) {
        let kind = std::mem::discriminant(&failed.reason);
        match self.0.iter_mut().find(|known| std::mem::discriminant(&known.reason) == kind) {
            Some(known) if failed.is_worse_than(known) => *known = failed,
            Some(_) => {}
            None => self.0.push(failed),
        }
    }

    /// The worst failure that is not tolerated.
    pub(crate) fn worst(&self, tolerances: &Tolerances) -> Option<&FailedCheck> {
        let counts = |failed: &&FailedCheck| {
            failed.is_gross || tolerances.of(&failed.reason).is_none_or(|tolerated| failed.excess > tolerated)
        };
        self.0.iter().filter(counts).reduce(|worst, failed| if failed.is_worse_than(worst) { failed } else { worst })
    }
}

impl Tolerances {
    fn of(&self, reason: &Reason) -> Option<f64> {
        match reason {
            Reason::Missing { .. } => self.missing,
            Reason::UnseenCategory { .. } => self.unseen_category,
            _ => self.out_of_range,
        }
    }

    /// Lets each kind of check fail one held-out input in 200, or two of them if that is more.
    pub(crate) fn fit(held_out: &[FailedChecks]) -> Self {
        let allowed = (held_out.len() / 200).max(2);
        let tolerance = |is_of_kind: fn(&Reason) -> bool| {
            let failures = held_out.iter().flat_map(|checks| &checks.0).filter(|failed| is_of_kind(&failed.reason));
            let mut excesses: Vec<_> = failures.map(|failed| failed.excess.min(f64::MAX)).collect();
            excesses.sort_by(|a, b| b.total_cmp(a));
            excesses.get(allowed).copied()
        };
        Self {
            missing: tolerance(|reason| matches!(reason, Reason::Missing { .. })),
            unseen_category: tolerance(|reason| matches!(reason, Reason::UnseenCategory { .. })),
            out_of_range: tolerance(|reason| matches!(reason, Reason::OutOfRange { .. } | Reason::TooEarly { .. })),
        }
    }

    /// Says in words which checks are relaxed.
    pub(crate) fn notes(&self) -> Vec<&'static str> {
        let notes = [
            (self.missing, "new rows often lack a value that training always had, so that is no reason to abstain"),
            (self.unseen_category, "new rows often bring a new category, so most of those are no reason to abstain"),
            (
                self.out_of_range,
                "new rows often set a record, so only numbers far out of range are a reason to abstain",
            ),
        ];
        notes.into_iter().filter_map(|(tolerance, note)| tolerance.map(|_| note)).collect()
    }
}
