use std::fmt;
use std::path::{Path, PathBuf};

use super::contents::STANDARD_INPUT;
use super::kind::Kind;
use super::remedy::Remedy;
use fseb_message::Wording;

/// Why a table could not be read. Its message names the place, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub struct TableError {
    path: PathBuf,
    problem: Box<Problem>,
    wording: Wording,
}

impl TableError {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line of the file or the row of the sheet, counted from 1, if the cause lies in one.
    pub fn line(&self) -> Option<usize> {
        self.problem.line
    }

    /// The column, if the cause lies in one.
    pub fn column(&self) -> Option<&str> {
        self.problem.column.as_deref()
    }

    /// What is wrong, in words, without the place or the remedy.
    pub fn cause(&self) -> &str {
        &self.problem.cause
    }

    /// What to do about it, if anything can be done.
    pub fn remedy(&self) -> Option<&Remedy> {
        self.problem.remedy.as_ref()
    }

    /// Gives other advice.
    #[must_use]
    pub fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.problem.remedy = Some(remedy);
        self
    }

    /// Makes the message name settings in this way.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        Self { wording, ..self }
    }
}

impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Problem { line, column, cause, remedy } = &*self.problem;
        let file = if self.path == Path::new(STANDARD_INPUT) { Path::new("standard input") } else { &self.path };
        write!(f, "{}", file.display())?;
        line.map_or(Ok(()), |line| write!(f, ", line {line}"))?;
        column.as_ref().map_or(Ok(()), |column| write!(f, ", column {}", quoted(column)))?;
        write!(f, ": {cause}")?;
        remedy.as_ref().map_or(Ok(()), |remedy| write!(f, "\n  help: {}", remedy.message().worded(self.wording)))
    }
}

/// Why a [`Frame`](crate::Frame) could not be made, or does not have what was asked of it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// The columns are not all of one length.
    #[error("the column {} has {found} rows, and the first column has {expected}", quoted(column))]
    Length {
        /// The first column of another length.
        column: String,
        /// Its number of rows.
        found: usize,
        /// That of the first column.
        expected: usize,
    },
    /// Two columns have the same name.
    #[error("there are two columns named {}", quoted(column))]
    RepeatedName {
        /// The name.
        column: String,
    },
    /// There is no column of a name.
    #[error("the frame has no column {}\n  help: {advice}", quoted(column))]
    NoColumn {
        /// The name.
        column: String,
        /// The nearest name, or a list of the names, in words.
        advice: String,
    },
    /// A column is of another kind than is needed.
    #[error("the column {} holds {}, but must hold {}", quoted(column), contents(*found), contents(*wanted))]
    Kind {
        /// The column.
        column: String,
        /// Its kind.
        found: Kind,
        /// The kind that is needed.
        wanted: Kind,
    },
    /// A string cannot be read as the kind that is needed.
    #[error("the column {} must hold {}, but has the value {}", quoted(column), contents(*wanted), quoted(value))]
    Unreadable {
        /// The column.
        column: String,
        /// The first such string.
        value: String,
        /// The kind that is needed.
        wanted: Kind,
    },
    /// Rows to append have another number of columns.
    #[error("the rows to append have {found} columns, and the frame has {expected}")]
    Width {
        /// The number of columns of those rows.
        found: usize,
        /// That of the frame.
        expected: usize,
    },
}

fn contents(kind: Kind) -> &'static str {
    match kind {
        Kind::Number => "numbers",
        Kind::Date => "dates",
        Kind::Time => "times of day",
        Kind::Category => "categories",
        Kind::Text => "text",
    }
}

/// An error that does not yet know its file.
#[derive(Debug)]
pub(super) struct Problem {
    line: Option<usize>,
    column: Option<String>,
    cause: String,
    remedy: Option<Remedy>,
}

impl Problem {
    pub(super) fn new(cause: impl ToString) -> Self {
        Self { line: None, column: None, cause: cause.to_string(), remedy: None }
    }

    pub(super) fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(super) fn in_column(self, name: &str) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    /// Names the file of a folder in which the cause lies.
    #[cfg(feature = "parquet")]
    pub(super) fn in_part(self, part: &Path) -> Self {
        Self { cause: format!("{}: {}", part.display(), self.cause), ..self }
    }

    /// Adds advice that involves no setting.
    pub(super) fn help(self, advice: impl Into<String>) -> Self {
        self.remedy(Remedy::Advice(advice.into()))
    }

    pub(super) fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub(super) fn of(self, path: &Path) -> TableError {
        TableError { path: path.into(), problem: Box::new(self), wording: Wording::default() }
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

/// The note on a column that holds lists or objects.
pub(super) fn nested_column_note(name: &str) -> String {
    format!("the column {} is left out, as it is nested", quoted(name))
}

/// A user's text for a message: in quotes, without control characters, and cut short if it is long.
pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text))
}

/// A user's text, cut short if it is too long for a message.
pub(super) fn shortened(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
