use serde::{Deserialize, Serialize};

#[cfg(feature = "clap")]
const HEADING: &str = "Reading tables (each is found from the file unless given)";

/// What is known of a file beforehand. All that is left out is found from the file itself.
///
/// With the feature `clap`, each field is also a flag.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None, next_help_heading = HEADING))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Format {
    /// The ASCII character between cells, such as a tab; a space stands for any run of spaces and tabs.
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHARACTER|tab|space", value_parser = separator))]
    pub separator: Option<char>,
    /// The encoding, such as windows-1252.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// The sheet of a workbook.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub sheet: Option<String>,
    /// The line with the columns' names, counted from 1; with 0 they are column1, column2 and so on.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub header_line: Option<usize>,
    /// The decimal mark, for numbers such as 1,234.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK"))]
    pub decimal: Option<Decimal>,
    /// The order of dates such as 01/02/2024.
    #[cfg_attr(feature = "clap", arg(long, value_name = "ORDER"))]
    pub date_order: Option<DateOrder>,
    /// A further mark of a missing value, such as -200; there may be several.
    #[cfg_attr(feature = "clap", arg(long, value_name = "VALUE", allow_hyphen_values = true))]
    pub missing: Vec<String>,
    /// A usual mark of a missing value that is an ordinary value here, such as NA; there may be several.
    #[cfg_attr(feature = "clap", arg(long, value_name = "VALUE", allow_hyphen_values = true))]
    pub not_missing: Vec<String>,
}

#[cfg(feature = "clap")]
fn separator(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "give one character, or tab, or space"),
    }
}

/// The mark between the whole part of a number and its fraction. The other one may separate thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// `1,234.5`.
    #[cfg_attr(feature = "clap", value(help = None))]
    Point,
    /// `1.234,5`.
    #[cfg_attr(feature = "clap", value(help = None))]
    Comma,
}

/// What comes first in a date that ends with its year.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// `31/12/2024`.
    #[cfg_attr(feature = "clap", value(help = None))]
    DayFirst,
    /// `12/31/2024`.
    #[cfg_attr(feature = "clap", value(help = None))]
    MonthFirst,
}
