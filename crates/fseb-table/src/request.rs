//! How a column is to be read.

use serde::{Deserialize, Serialize};

use super::date::DateNumber;
use super::kind::Kind;
use super::{DateOrder, Decimal};

/// How a column writes what could be read in two ways, where that is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Notation {
    /// For numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimal: Option<Decimal>,
    /// For dates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    /// A time that has an offset from UTC is converted to this one, in minutes. With none, its clock is read as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub utc_offset: Option<i16>,
    /// Whether the numbers are lengths of time, in seconds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_duration: bool,
}

/// A column of a [`TableFile`](crate::TableFile) whose every cell is known to read as its kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Request {
    pub(super) column: usize,
    pub(super) kind: Kind,
    pub(super) notation: Notation,
    /// Whether categories that differ in letter case stay apart.
    pub(super) keeps_spellings: bool,
    /// How a number among dates is read.
    pub(super) date_number: Option<DateNumber>,
    /// Whether a plain number among lengths of time counts days, as in a spreadsheet, and not seconds.
    pub(super) counts_days: bool,
}

/// What becomes of a cell that is not of the kind of its column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum BadCells {
    /// It is an error.
    #[default]
    Refuse,
    /// It is a missing value, and is listed in [`Column::unreadable`](crate::Column::unreadable).
    List,
}

impl Request {
    pub(super) fn new(column: usize, kind: Kind, notation: Notation) -> Self {
        Self { column, kind, notation, keeps_spellings: false, date_number: None, counts_days: false }
    }

    /// The notation that was settled on.
    pub fn notation(&self) -> Notation {
        self.notation
    }

    /// Keeps apart the categories that differ only in letter case, or as `1` and `1.0` do.
    #[must_use]
    pub fn keeping_spellings(self) -> Self {
        Self { keeps_spellings: true, ..self }
    }
}
