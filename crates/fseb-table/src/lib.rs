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
mod contents;
mod date;
mod delimited;
mod duration;
mod encoding;
mod error;
mod file;
mod folder;
mod format;
mod frame;
mod guess;
mod header;
mod json_file;
mod json_object;
mod kind;
mod loose_cells;
mod names;
mod number;
#[cfg(feature = "parquet")]
mod parquet;
mod quotes;
mod reading;
mod record;
mod remedy;
mod request;
mod series;
mod settle;
mod source;
mod survey;
mod swelling;
mod tag_cells;
mod units;
mod workbook;

pub use category::{CategoryIndex, category_key};
pub use cell::{numeric_marks, usual_missing_marks};
pub use columns::{Column, Table, Values};
pub use date::show_utc_offset;
pub use error::{FrameError, TableError};
pub use file::TableFile;
pub use folder::TablesInFolder;
pub use format::{DateOrder, Decimal, Format};
pub use frame::Frame;
pub use fseb_message::{Setting, Wording};
pub use guess::{DATE_SPELLINGS, Guess, StoredType, Unused, cycle_of_time_named};
pub use json_object::JsonKeys;
pub use kind::Kind;
pub use names::find_name;
pub use remedy::Remedy;
pub use request::{BadCells, Notation, Request};
pub use series::Series;
pub use tag_cells::{is_list, split_tags};

/// The most columns of a table.
pub const MAX_COLUMNS: usize = 5_000;
/// The most distinct values of a column of categories.
pub const MAX_CATEGORIES: usize = 10_000;
/// The most bytes of a row.
pub const MAX_ROW_BYTES: usize = 1 << 24;
