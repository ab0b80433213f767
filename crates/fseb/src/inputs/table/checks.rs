//! The checks of new values against those of training. A row that fails one is a reason to abstain.

use fseb_data::table::Values;

use super::schema::{Coding, Feature, Scale, Schema};
use crate::calibration::FailedCheck;
use crate::prediction::Reason;

impl Schema {
    /// Finds the check that each of these rows fails by most. `columns` has one column for each feature.
    pub(crate) fn check(&self, columns: &[&Values], rows: &[usize]) -> Vec<Option<FailedCheck>> {
        let mut worst: Vec<Option<FailedCheck>> = vec![None; rows.len()];
        for (feature, values) in self.features.iter().zip(columns) {
            let known = match &feature.coding {
                Coding::Category(categories) => categories.look_up(values),
                _ => Vec::new(),
            };
            for (&row, worst) in rows.iter().zip(&mut worst) {
                let Some(failed) = feature.check(values, row, &known) else { continue };
                if worst.as_ref().is_none_or(|worst| failed.excess > worst.excess) {
                    *worst = Some(failed);
                }
            }
        }
        worst
    }
}

impl Feature {
    /// Checks one cell. For categories, `known` says which of the column's names training had.
    fn check(&self, values: &Values, row: usize, known: &[Option<usize>]) -> Option<FailedCheck> {
        let column = || self.name.clone();
        let value = values.number(row);
        match (&self.coding, values.code(row)) {
            (_, None) if value.is_nan() && !self.has_missing => {
                Some(FailedCheck { reason: Reason::Missing { column: column() }, excess: 0.0 })
            }
            (Coding::Number(scale), _) if scale.excess(value) > 0.0 => {
                let reason = Reason::OutOfRange { column: column(), value, range: scale.range };
                Some(FailedCheck { reason, excess: scale.excess(value) })
            }
            (Coding::Category(categories), Some(code)) if categories.list.closed && known[code].is_none() => {
                let reason = Reason::UnseenCategory { column: column(), value: values.name(row)?.into() };
                Some(FailedCheck { reason, excess: 0.5 })
            }
            _ => None,
        }
    }
}

impl Scale {
    /// Measures how far a value lies past the range and a margin, in standard deviations. The margin lets an ordinary
    /// row set a new record.
    fn excess(&self, value: f64) -> f64 {
        let [low, high] = self.range;
        let past_range = (low - value).max(value - high);
        let margin = (2.0 * self.std).max((high - low) / 4.0);
        (past_range - margin) / self.std
    }
}
