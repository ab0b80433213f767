//! The checks of new values against those of training. Failing one may be a reason to abstain.

use fseb_decide::{FailedCheck, FailedChecks};
use fseb_table::{Kind, Values};

use super::schema::{CategoryList, Coding, Feature, Scale, Schema};
use super::text::text_in;

/// A number that is past the range of training by this many times its width is a gross error.
pub const GROSS_WIDTHS: f64 = 10.0;

impl Schema {
    /// Checks these rows. `columns` has one column for each feature, and then those of text.
    pub fn check(&self, columns: &[&Values], rows: &[usize]) -> Vec<FailedChecks> {
        let mut of_rows = vec![FailedChecks::default(); rows.len()];
        for (feature, values) in self.features.iter().zip(columns) {
            let known = match &feature.coding {
                Coding::Category(categories) => categories.look_up(values),
                _ => Vec::new(),
            };
            for (&row, checks) in rows.iter().zip(&mut of_rows) {
                let too_early = || self.too_early(feature, values.number(row));
                if let Some(failed) = feature.check(values, row, &known).or_else(too_early) {
                    checks.add(failed);
                }
            }
        }
        let texts = self.texts.iter().zip(columns.iter().skip(self.features.len()));
        for (column, values) in texts.filter(|(column, _)| !column.has_missing) {
            for (_, checks) in rows.iter().zip(&mut of_rows).filter(|(row, _)| text_in(values, **row).is_none()) {
                checks.add(FailedCheck::missing(&column.name));
            }
        }
        of_rows
    }

    /// The failure of a value that is a date, and is long before those of training.
    pub(super) fn too_early(&self, feature: &Feature, value: f64) -> Option<FailedCheck> {
        let Coding::Date { scale, .. } = &feature.coding else { return None };
        let is_early = value < scale.range[0] && scale.excess(value) > 0.0;
        (self.checks_early_dates_of(feature) && is_early)
            .then(|| FailedCheck::too_early(&feature.name, feature.kind.show(value), scale.excess(value)))
    }

    /// Whether a date of this feature is out of range if it is long before those of training.
    pub fn checks_early_dates_of(&self, feature: &Feature) -> bool {
        self.checks_early_dates && feature.kind != Kind::Time
    }
}

impl Feature {
    /// Checks one cell. For categories, `known` says which of the column's names training had.
    fn check(&self, values: &Values, row: usize, known: &[Option<usize>]) -> Option<FailedCheck> {
        let value = values.number(row);
        match (&self.coding, values.code(row)) {
            (_, None) if value.is_nan() && !self.has_missing => Some(FailedCheck::missing(&self.name)),
            (Coding::Number(scale), _) if scale.excess(value) > 0.0 || scale.has_other_sign(value) => {
                let excess = scale.excess(value).max(0.0);
                let is_far = excess * scale.std > GROSS_WIDTHS * (scale.range[1] - scale.range[0]);
                let is_gross = is_far || scale.has_other_sign(value);
                Some(FailedCheck::out_of_range(&self.name, value, scale.range, excess, is_gross))
            }
            (Coding::Category(categories), Some(code)) if categories.list.closed && known[code].is_none() => {
                Some(FailedCheck::unseen_category(&self.name, values.name(row)?, categories.list.excess_of_unseen()))
            }
            _ => None,
        }
    }
}

impl CategoryList {
    /// A new category is the more surprising, the fewer of its column were seen only once.
    pub fn excess_of_unseen(&self) -> f64 {
        0.5 * (1.0 - self.seen_once)
    }
}

impl Scale {
    /// In a column that was never negative, a value below this has the other sign. A 0 that was standardised and rounded
    /// does not count.
    pub fn least_of_its_sign(&self) -> f64 {
        if self.range[0] >= 0.0 { -1e-6 * (self.mean + self.std) } else { f64::NEG_INFINITY }
    }

    fn has_other_sign(&self, value: f64) -> bool {
        value < self.least_of_its_sign()
    }

    /// A value may lie this far past the range, so that an ordinary row can set a new record.
    pub fn margin(&self) -> f64 {
        (2.0 * self.std).max((self.range[1] - self.range[0]) / 4.0)
    }

    /// Measures how far a value lies past the range and its margin, in standard deviations.
    fn excess(&self, value: f64) -> f64 {
        let [low, high] = self.range;
        let past_range = (low - value).max(value - high);
        (past_range - self.margin()) / self.std
    }
}
