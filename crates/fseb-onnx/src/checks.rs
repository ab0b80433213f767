//! The checks of values against those of training, as `Schema::check` makes them.

use fseb_decide::resolved::Tolerances;
use fseb_inputs::{Coding, GROSS_WIDTHS, Scale, Schema};

use crate::cells::Cells;
use crate::graph::Value;

/// The excess of a check that has not failed. That of a failure is at least 0.
const PASSED: f64 = -1.0;

/// The greatest excess among the failures of each kind.
#[derive(Clone, Copy)]
pub(crate) struct Checks<'g> {
    gross: Value<'g>,
    missing: Value<'g>,
    unseen_category: Value<'g>,
    out_of_range: Value<'g>,
}

/// The worst failure of each row that is not tolerated.
pub(crate) struct Failure<'g> {
    pub exists: Value<'g>,
    pub is_gross: Value<'g>,
    pub excess: Value<'g>,
}

impl<'g> Checks<'g> {
    pub(crate) fn of(schema: &Schema, columns: &[Cells<'g>]) -> Self {
        let passed = columns[0].value.zeros() + PASSED;
        let mut checks = Self { gross: passed, missing: passed, unseen_category: passed, out_of_range: passed };
        for &Cells { feature, value, is_missing, .. } in columns {
            if !feature.has_missing {
                checks.missing = is_missing.select(0.0, checks.missing);
            }
            match &feature.coding {
                Coding::Category(categories) if categories.list.closed => {
                    let is_unseen = value.equals(categories.list.keys.len() as f64);
                    checks.unseen_category =
                        checks.unseen_category.max(is_unseen.select(categories.list.excess_of_unseen(), PASSED));
                }
                Coding::Number(scale) => {
                    let excess = excess(scale, value);
                    let is_far = (excess * scale.std).above(GROSS_WIDTHS * (scale.range[1] - scale.range[0]));
                    let is_gross = !is_missing & (is_far | value.below(scale.least_of_its_sign()));
                    checks.gross = checks.gross.max(is_gross.select(excess.max(0.0), PASSED));
                    checks.add_out_of_range(!is_missing, excess);
                }
                Coding::Date { scale, .. } if schema.checks_early_dates_of(feature) => {
                    checks.add_out_of_range(!is_missing & value.below(scale.range[0]), excess(scale, value));
                }
                _ => {}
            }
        }
        checks
    }

    fn add_out_of_range(&mut self, is_checked: Value<'g>, excess: Value<'g>) {
        self.out_of_range = self.out_of_range.max((is_checked & excess.above(0.0)).select(excess, PASSED));
    }

    pub(crate) fn worst(&self, tolerances: Tolerances) -> Failure<'g> {
        let beyond = |excess: Value<'g>, tolerated: Option<f64>| {
            excess.above(tolerated.unwrap_or(PASSED)).select(excess, PASSED)
        };
        let of_others = beyond(self.missing, tolerances.missing)
            .max(beyond(self.unseen_category, tolerances.unseen_category))
            .max(beyond(self.out_of_range, tolerances.out_of_range));
        let is_gross = self.gross.above(PASSED);
        let excess = is_gross.select(self.gross, of_others);
        Failure { exists: excess.above(PASSED), is_gross, excess: excess.max(0.0) }
    }
}

fn excess<'g>(scale: &Scale, value: Value<'g>) -> Value<'g> {
    let [low, high] = scale.range;
    ((low - value).max(value - high) - scale.margin()) / scale.std
}
