//! Rows as CSV, in which users' text can harm neither a spreadsheet nor a terminal.

use std::fmt::Write;

use anyhow::Result;

use super::{Cell, Column, Digits, RowWriter, Sink};

pub(super) struct CsvRows {
    csv: csv::Writer<Sink>,
    /// Whether some class has the `|` that joins names, so that each `|` and `\` within a name needs a `\` before it.
    escapes_names: bool,
    /// The text of the cell at hand.
    field: String,
}

impl CsvRows {
    /// Writes the header.
    pub(super) fn begin(sink: Sink, columns: &[Column], classes: &[String]) -> Result<Self> {
        let escapes_names = classes.iter().any(|class| class.contains('|'));
        let mut rows = Self { csv: csv::Writer::from_writer(sink), escapes_names, field: String::new() };
        let header: Vec<_> = columns.iter().map(|column| Cell::Text(column.name.as_str().into())).collect();
        rows.write(&header)?;
        Ok(rows)
    }

    fn set_field(&mut self, cell: &Cell) -> std::fmt::Result {
        let field = &mut self.field;
        field.clear();
        match *cell {
            Cell::Missing => Ok(()),
            Cell::Count(count) => write!(field, "{count}"),
            Cell::Integer(value) => write!(field, "{value}"),
            Cell::Boolean(value) => write!(field, "{value}"),
            Cell::Number(value, Digits::Decimals(decimals)) => write!(field, "{value:.decimals$}"),
            Cell::Number(value, Digits::Probability) if value == 0.0 || value >= 1e-3 => write!(field, "{value:.6}"),
            Cell::Number(value, Digits::All) => write!(field, "{value}"),
            Cell::Number(value, Digits::Probability) => write!(field, "{value:.3e}"),
            Cell::Text(ref text) => field.write_str(&harmless(text)),
            Cell::Names(ref names) if self.escapes_names => {
                let escaped: Vec<_> = names.iter().map(|name| name.replace('\\', "\\\\").replace('|', "\\|")).collect();
                field.write_str(&harmless(&escaped.join("|")))
            }
            Cell::Names(ref names) => field.write_str(&harmless(&names.join("|"))),
        }
    }
}

impl RowWriter for CsvRows {
    fn write(&mut self, cells: &[Cell]) -> Result<()> {
        for cell in cells {
            self.set_field(cell)?;
            self.csv.write_field(&self.field).map_err(with_its_cause)?;
        }
        self.csv.write_record(None::<&str>).map_err(with_its_cause)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        Ok(self.csv.flush()?)
    }
}

/// Brings out an error of the system, so that a closed pipe can be told from a failure.
fn with_its_cause(error: csv::Error) -> anyhow::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("cannot write a line: {other:?}"),
    }
}

/// Users' text, with an apostrophe before what a spreadsheet would run as a formula. Numbers stay as they are.
/// The control characters that a terminal would obey are replaced.
fn harmless(cell: &str) -> String {
    let cell = cell.replace(|c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r'), "\u{fffd}");
    let is_number = cell.bytes().skip(1).all(|byte| byte.is_ascii_digit() || b".,|eE+-".contains(&byte));
    let is_formula =
        cell.starts_with(['=', '@', '\t', '\r']) || cell.starts_with(['+', '-']) && !(is_number && is_plain(&cell));
    if is_formula { format!("'{cell}") } else { cell }
}

/// Whether each sign begins a number or its exponent, and so joins nothing.
fn is_plain(cell: &str) -> bool {
    cell.as_bytes().array_windows().all(|[before, sign]| !b"+-".contains(sign) || b"eE|".contains(before))
}
