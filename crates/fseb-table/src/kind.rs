//! The kinds of column.

use serde::{Deserialize, Serialize};

/// How the cells of a column are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// As numbers. `12%` is 0.12, and a column of `true` and `false` is one of 1 and 0.
    Number,
    /// As days since 1970-01-01, with the time of day as their fraction.
    Date,
    /// As times of day, in fractions of a day.
    Time,
    /// As one of a few names: see [`category_key`](super::category_key).
    Category,
    /// As they stand, but for blanks around them.
    Text,
}
