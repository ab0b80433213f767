#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! [`Frame::new`] makes a table from [`Series`].
//!
//! [`TableFile::open`] reads a file once, to learn its layout and what each column holds. [`TableFile::read`] then
//! yields the columns that you ask for, a chunk at a time. What cannot be read with certainty is an error, and what is
//! skipped is listed in [`TableFile::notes`].

mod body;
mod category;
mod cell;
mod columns;
mod date;
mod delimited;
mod encoding;
mod error;
mod file;
mod format;
mod frame;
mod guess;
mod header;
mod json_lines;
mod loose_cells;
mod merged_cells;
mod names;
mod number;
#[cfg(feature = "parquet")]
mod pandas_metadata;
#[cfg(feature = "parquet")]
mod parquet_file;
mod quotes;
mod remedy;
mod request;
mod series;
mod source;
mod survey;
mod wording;
mod workbook;

pub use category::{CategoryIndex, category_key};
pub use columns::{Column, Table, Values};
pub use error::{FrameError, TableError};
pub use file::TableFile;
pub use format::{DateOrder, Decimal, Format};
pub use frame::Frame;
pub use guess::{DATE_SPELLINGS, Guess, Unused};
pub use names::find_name;
pub use remedy::Remedy;
pub use request::{BadCells, Kind, Notation, Request};
pub use series::Series;
pub use wording::{Setting, Wording};

/// The most columns of a table.
pub const MAX_COLUMNS: usize = 5_000;
/// The most distinct values of a column of categories.
pub const MAX_CATEGORIES: usize = 10_000;
/// The most bytes of a cell, unless a file is opened with [`TableFile::open_with_long_cells`].
pub const MAX_CELL_BYTES: usize = 1 << 17;

/// A record of a file, before anything is known of its cells.
#[derive(Debug, Clone)]
struct Record {
    /// Where it begins, counted from 1.
    line: usize,
    cells: csv::StringRecord,
}

impl Record {
    /// Refuses a record that has a cell of more than this many bytes.
    fn within_limit(self, most_bytes: usize) -> Result<Self, error::Problem> {
        let too_long = || self.cells.iter().find(|cell| cell.len() > most_bytes);
        let Some(cell) = (self.cells.as_slice().len() > most_bytes).then(too_long).flatten() else { return Ok(self) };
        let cause = format!("the cell {} has {} bytes, and the limit is {most_bytes}", error::quoted(cell), cell.len());
        Err(error::Problem::new(cause).at(self.line).help("shorten it, or look for a quote that is not closed"))
    }

    fn cell(&self, column: usize) -> &str {
        cell::trim(self.cells.get(column).unwrap_or_default())
    }

    /// The cells that are not blank, and their columns.
    fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(cell::trim).enumerate().filter(|(_, cell)| !cell.is_empty())
    }
}

type Records<'a> = Box<dyn Iterator<Item = Result<Record, error::Problem>> + Send + 'a>;
