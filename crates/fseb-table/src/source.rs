//! Telling the formats apart by their content, and what each of them gives to a [`TableFile`](super::TableFile).

use std::io::Read;
use std::path::Path;

use super::Format;
use super::body::{Body, Layout};
use super::contents::{Contents, STANDARD_INPUT};
use super::delimited::Delimited;
use super::encoding::TextFile;
use super::error::Problem;
use super::header::Header;
use super::json_file::JsonFile;
#[cfg(feature = "parquet")]
use super::parquet::ParquetTable;
use super::record::{Record, Records, take_batch};
use super::remedy::Remedy;
use super::workbook::Sheet;

/// This much of a text file's start shows what kind it is.
const START_BYTES: u64 = 4096;

#[derive(Debug)]
pub(super) enum Source {
    Text(Delimited),
    Sheet(Sheet),
    Json(JsonFile),
    #[cfg(feature = "parquet")]
    Parquet(ParquetTable),
}

impl Source {
    /// Returns the source, and the bytes that it takes on the disk.
    pub(super) fn open(
        path: &Path,
        format: &Format,
        expected: &[&str],
        may_hold_lists: &dyn Fn(&str) -> bool,
    ) -> Result<(Self, u64), Problem> {
        if path != STANDARD_INPUT && path.is_dir() {
            return std::cfg_select! {
                feature = "parquet" => {
                    ParquetTable::open_folder(path, may_hold_lists).map(|(table, bytes)| (Self::Parquet(table), bytes))
                }
                _ => Err(Problem::new("this is a folder, not a table")),
            };
        }
        let contents = Contents::open(path)?;
        let bytes = contents.given_bytes;
        Ok((Self::of_contents(contents, format, expected, may_hold_lists)?, bytes))
    }

    fn of_contents(
        contents: Contents,
        format: &Format,
        expected: &[&str],
        may_hold_lists: &dyn Fn(&str) -> bool,
    ) -> Result<Self, Problem> {
        match contents.first_bytes()?[..] {
            [b'P', b'K', 3, 4, ..] => {
                Sheet::open(&contents, format.sheet.as_deref(), expected.first().copied()).map(Self::Sheet)
            }
            [0xd0, 0xcf, ..] => {
                Err(Problem::new("this is an old or encrypted Excel file").help("save it as CSV or xlsx"))
            }
            // The fifth byte tells Parquet from text whose first column is named PAR1.
            [b'P', b'A', b'R', b'1', next] if next.is_ascii_control() && !next.is_ascii_whitespace() => {
                std::cfg_select! {
                    feature = "parquet" => ParquetTable::open_file(contents, may_hold_lists).map(Self::Parquet),
                    _ => Err(Problem::new("this is a Parquet file, and this build lacks the feature `parquet`")),
                }
            }
            _ => Self::of_text(TextFile::open(contents, format)?, format, expected, may_hold_lists),
        }
    }

    fn of_text(
        file: TextFile,
        format: &Format,
        expected: &[&str],
        may_hold_lists: &dyn Fn(&str) -> bool,
    ) -> Result<Self, Problem> {
        let mut start = Vec::new();
        file.read().take(START_BYTES).read_to_end(&mut start)?;
        start.retain(|byte| !byte.is_ascii_whitespace());
        // Some programs fill a file up with zeros.
        if start.iter().rev().skip_while(|&&byte| byte == 0).any(|&byte| byte == 0) {
            Err(Problem::new("this is not a text file or an xlsx workbook").remedy(Remedy::SetEncoding))
        } else if start.starts_with(b"{\"") || start.starts_with(b"[{\"") {
            JsonFile::open(file, start[0] == b'[', may_hold_lists).map(Self::Json)
        } else {
            Delimited::open(&file, format, expected).map(Self::Text)
        }
    }

    pub(super) fn layout(&self) -> Layout {
        match self {
            Self::Text(_) => Layout::Text,
            Self::Sheet(_) => Layout::Sheet,
            _ => Layout::Typed,
        }
    }

    pub(super) fn header(&self, format: &Format, expected: &[&str]) -> Result<Header, Problem> {
        match self {
            Self::Json(file) => Header::of_names(&file.names),
            #[cfg(feature = "parquet")]
            Self::Parquet(table) => Header::of_names(&table.names),
            Self::Text(_) | Self::Sheet(_) => {
                let is_blank = |record: &Record| record.filled().next().is_none();
                let mut filled = self.records().filter(|record| !record.as_ref().is_ok_and(is_blank));
                let start = take_batch(&mut filled, 200 + format.header_line.unwrap_or(0).min(10_000))?;
                Header::find(&start, format.header_line, expected)
            }
        }
    }

    fn records(&self) -> Records<'_> {
        match self {
            Self::Text(text) => text.records(),
            Self::Sheet(sheet) => Box::new(sheet.records.iter().cloned().map(Ok)),
            Self::Json(file) => file.records(),
            #[cfg(feature = "parquet")]
            Self::Parquet(table) => table.records(),
        }
    }

    pub(super) fn body<'a>(&'a self, header: &'a Header) -> Body<'a> {
        Body::new(self.records(), header, self.layout())
    }

    /// Says in words what of the file cannot be read as cells, or may not be read as it was meant.
    pub(super) fn notes(&self) -> Vec<String> {
        match self {
            Self::Text(_) => Vec::new(),
            Self::Sheet(sheet) => sheet.notes(),
            Self::Json(file) => file.notes(),
            #[cfg(feature = "parquet")]
            Self::Parquet(table) => table.notes.clone(),
        }
    }

    pub(super) fn dialect(&self) -> String {
        match self {
            Self::Text(text) => format!("{}, separated by {:?}", text.file.encoding.name(), char::from(text.separator)),
            Self::Sheet(sheet) => format!("sheet {:?}", sheet.name),
            Self::Json(file) => if file.is_array { "a JSON array" } else { "JSON Lines" }.into(),
            #[cfg(feature = "parquet")]
            Self::Parquet(_) => "Parquet".into(),
        }
    }
}
