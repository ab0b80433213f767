//! What a user says of the columns of a table, and of the files beside it.

use std::path::PathBuf;

use fseb_error::Result;
use fseb_table::{Format, Kind};
use serde::{Deserialize, Serialize};

/// The settings that decide what becomes of each column and row of a table.
#[derive(Debug, Clone, Default)]
pub struct ColumnSettings {
    /// Whether the target is a class, a number or tags, if the user said so.
    pub task: Option<TaskKind>,
    /// The column whose values each stay on one side of every split.
    pub group: Option<String>,
    /// The column that orders the rows in time.
    pub time: Option<String>,
    /// How the rows are split, if the user vouches for that.
    pub split: Option<SplitKind>,
    /// The column that says how much each row counts.
    pub weight: Option<String>,
    /// The names of columns, and what the user said of each.
    pub declarations: Vec<(String, Declaration)>,
    /// The names of columns, and whether the user said that letter case counts in each.
    pub letter_cases: Vec<(String, bool)>,
    /// Whether the user chose an encoder, and so means the text to be used.
    pub names_encoder: bool,
    /// Whether rows with a gross outlier are trained on.
    pub keeps_outliers: bool,
    /// Whether a time is the one on its clock, whatever its offset from UTC.
    pub ignores_time_zones: bool,
    /// A file of rows to hold out.
    pub validation: Option<PathBuf>,
    /// A file of rows that the model should not answer.
    pub context_file: Option<PathBuf>,
    /// How the files are written.
    pub format: Format,
}

/// What kind of thing a target is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum TaskKind {
    /// One of a few classes.
    #[cfg_attr(feature = "clap", value(help = None))]
    Classify,
    /// A number.
    #[cfg_attr(feature = "clap", value(help = None))]
    Regress,
    /// Any number of tags.
    #[cfg_attr(feature = "clap", value(help = None))]
    Tags,
}

/// A way to split the rows that the user vouches for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum SplitKind {
    /// New rows are drawn like the old ones, so training looks for no key and makes no forecasts.
    #[cfg_attr(feature = "clap", value(help = None))]
    Random,
}

/// What a user said of a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Declaration {
    /// It is left out.
    Ignore,
    /// It is an input of this kind.
    UseAs(Kind),
}

impl ColumnSettings {
    /// Checks the columns whose letter case was set, and gives them the names that `find` says that the table has.
    pub(crate) fn with_names_in(&self, find: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let mut settings = self.clone();
        for (name, _) in &mut settings.letter_cases {
            *name = find(name)?;
        }
        Ok(settings)
    }

    /// Whether letter case counts in this column, if the user said so.
    pub(crate) fn is_case_sensitive(&self, column: &str) -> Option<bool> {
        self.letter_cases.iter().find(|(name, _)| name == column).map(|&(_, counts)| counts)
    }

    /// Whether any setting has a meaning only if the table is a file. Marks of missing values have one for a frame too.
    pub(crate) fn concerns_files(&self) -> bool {
        let mut only_marks = Format::default();
        only_marks.missing.clone_from(&self.format.missing);
        self.validation.is_some() || self.format != only_marks
    }
}
