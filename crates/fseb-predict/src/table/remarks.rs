//! What is odd about the values of a row.

use fseb_decide::rounded_range;
use fseb_inputs::{Coding, Feature, NeededColumn, Schema};
use fseb_table::{Column, Values};

use crate::outcome::{Remark, RemarkKind};

/// Lists the remarks on one row. `cut` has the indices of the columns in which its text is longer than the encoder reads.
pub(super) fn remarks_on(schema: &Schema, columns: &[Column], row: usize, cut: &[usize]) -> Vec<Remark> {
    let remark = |(index, needed): (usize, NeededColumn)| {
        let Column { values, unreadable, .. } = &columns[index];
        let kind = match schema.features.get(index) {
            _ if unreadable.binary_search_by_key(&row, |&(row, _)| row).is_ok() => RemarkKind::Unreadable,
            _ if cut.contains(&index) => RemarkKind::Cut,
            _ if is_missing(values, row) => RemarkKind::Missing,
            Some(feature) if is_out_of_range(feature, values.number(row)) => RemarkKind::OutOfRange,
            _ => return None,
        };
        Some(Remark { column: needed.name.into(), kind })
    };
    schema.columns().enumerate().filter_map(remark).collect()
}

fn is_missing(values: &Values, row: usize) -> bool {
    values.number(row).is_nan() && values.name(row).is_none_or(str::is_empty)
}

fn is_out_of_range(feature: &Feature, value: f64) -> bool {
    let Coding::Number(scale) = &feature.coding else { return false };
    let [low, high] = rounded_range(scale.range);
    value < low || value > high
}
