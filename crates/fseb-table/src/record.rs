//! A row of a file, before anything is known of its columns.

use super::MAX_ROW_BYTES;
use super::cell::{Cell, CellType, trim};
use super::error::Problem;

#[derive(Debug, Clone, Default)]
pub(super) struct Record {
    /// Where it begins, counted from 1.
    pub line: usize,
    pub cells: csv::StringRecord,
    /// The type of each cell. This is empty in a format that has no types.
    pub types: Vec<CellType>,
    /// Whether one of its cells has lines that look like rows of the table.
    pub may_hold_rows: bool,
}

pub(super) type Records<'a> = Box<dyn Iterator<Item = Result<Record, Problem>> + Send + 'a>;

impl Record {
    /// Begins a record whose cells have types.
    pub(super) fn on_line(line: usize) -> Self {
        Self { line, ..Self::default() }
    }

    pub(super) fn push(&mut self, cell: Cell) {
        self.cells.push_field(cell.text);
        self.types.push(cell.stored_as);
    }

    /// The text of a cell, without the blanks around it.
    pub(super) fn cell(&self, column: usize) -> &str {
        trim(self.cells.get(column).unwrap_or_default())
    }

    pub(super) fn typed_cell(&self, column: usize) -> Cell<'_> {
        Cell { text: self.cell(column), stored_as: self.types.get(column).copied().unwrap_or(CellType::Untyped) }
    }

    /// The cells that are not blank, and their columns.
    pub(super) fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(trim).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// The bytes that it would take in a CSV file.
    pub(super) fn bytes(&self) -> usize {
        self.cells.as_slice().len() + self.cells.len()
    }

    pub(super) fn check_size(&self) -> Result<(), Problem> {
        if self.bytes() <= MAX_ROW_BYTES {
            return Ok(());
        }
        Err(Problem::new(format!("the row is over the limit of {MAX_ROW_BYTES} bytes")).at(self.line))
    }
}

/// Takes this many records, or fewer if they are so long that memory would otherwise run out.
pub(super) fn take_batch(
    records: &mut impl Iterator<Item = Result<Record, Problem>>,
    count: usize,
) -> Result<Vec<Record>, Problem> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while batch.len() < count && bytes < 2 * MAX_ROW_BYTES {
        let Some(record) = records.next().transpose()? else { break };
        bytes += record.bytes();
        batch.push(record);
    }
    Ok(batch)
}
