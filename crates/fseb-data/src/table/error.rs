use std::fmt;
use std::path::{Path, PathBuf};

/// Why a table could not be read. Its message names the place, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub struct TableError {
    path: PathBuf,
    problem: Box<Problem>,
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
}

impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Problem { line, column, cause, help } = &*self.problem;
        write!(f, "{}", self.path.display())?;
        line.map_or(Ok(()), |line| write!(f, ", line {line}"))?;
        column.as_ref().map_or(Ok(()), |column| write!(f, ", column {}", quoted(column)))?;
        write!(f, ": {cause}")?;
        help.as_ref().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

/// An error that does not yet know its file.
#[derive(Debug)]
pub(super) struct Problem {
    line: Option<usize>,
    column: Option<String>,
    cause: String,
    help: Option<String>,
}

impl Problem {
    pub(super) fn new(cause: impl ToString) -> Self {
        Self { line: None, column: None, cause: cause.to_string(), help: None }
    }

    pub(super) fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(super) fn in_column(self, name: &str) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(super) fn of(self, path: &Path) -> TableError {
        TableError { path: path.into(), problem: Box::new(self) }
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

/// A user's text for a message: in quotes, without control characters, and cut short if it is long.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}
