use serde::{Deserialize, Serialize};

/// What is known of a file beforehand. All that is left out is found from the file itself.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Format {
    /// The ASCII character between cells. A space stands for any run of spaces and tabs.
    pub separator: Option<char>,
    /// A label such as `windows-1252` or `shift_jis`.
    pub encoding: Option<String>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The line that holds the columns' names, counted from 1. With 0 there is none, and they are `column1` and so on.
    pub header_line: Option<usize>,
    /// The decimal mark, for numbers such as `1,234`.
    pub decimal: Option<Decimal>,
    /// The order of dates such as `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// More marks of a missing value, such as `-200`.
    pub missing: Vec<String>,
    /// Usual marks of a missing value that are ordinary values here, such as `NA` for North America.
    pub not_missing: Vec<String>,
}

/// The mark between the whole part of a number and its fraction. The other one may separate thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// `1,234.5`.
    Point,
    /// `1.234,5`.
    Comma,
}

/// What comes first in a date that ends with its year.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// `31/12/2024`.
    DayFirst,
    /// `12/31/2024`.
    MonthFirst,
}
