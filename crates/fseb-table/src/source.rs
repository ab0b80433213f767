//! Telling the formats apart by their content, and what each of them gives to a [`TableFile`](super::TableFile).

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use tempfile::NamedTempFile;

use super::body::{Body, Layout};
use super::delimited::Delimited;
use super::encoding::TextFile;
use super::error::{Problem, quoted};
use super::header::Header;
use super::json_lines::JsonLines;
#[cfg(feature = "parquet")]
use super::parquet_file::ParquetFile;
use super::workbook::Sheet;
use super::{Format, Record, Records};

const GZIP: &[u8] = b"\x1f\x8b";

#[derive(Debug)]
pub(super) enum Source {
    Text(Delimited),
    Sheet(Sheet),
    JsonLines(JsonLines),
    #[cfg(feature = "parquet")]
    Parquet(ParquetFile),
}

/// Copies a pipe, which cannot be read twice, and unpacks a gzip file. An ordinary file needs no copy.
pub(super) fn plain_copy(path: &Path) -> Result<Option<NamedTempFile>, Problem> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return Err(Problem::new("this is a folder, not a table"));
    }
    let mut file = File::open(path)?;
    let start = first_bytes(&mut file)?;
    let mut whole = start.chain(file);
    if start.starts_with(GZIP) {
        let unpacked = copy_of(&mut MultiGzDecoder::new(whole));
        unpacked.map(Some).map_err(|error| Problem::new(format!("the gzip file cannot be unpacked ({error})")))
    } else if metadata.is_file() {
        Ok(None)
    } else {
        Ok(Some(copy_of(&mut whole)?))
    }
}

fn copy_of(bytes: &mut impl Read) -> io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    io::copy(bytes, &mut copy)?;
    Ok(copy)
}

fn first_bytes(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(5).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Source {
    pub(super) fn open(path: &Path, format: &Format, expected: &[&str]) -> Result<Self, Problem> {
        match first_bytes(&mut File::open(path)?)?[..] {
            [b'P', b'K', 3, 4, ..] => {
                Sheet::open(path, format.sheet.as_deref(), expected.first().copied()).map(Self::Sheet)
            }
            [0xd0, 0xcf, ..] => {
                Err(Problem::new("this is an old or encrypted Excel file").help("save it as CSV or xlsx"))
            }
            // The fifth byte tells Parquet from text whose first column is named PAR1.
            [b'P', b'A', b'R', b'1', next] if next.is_ascii_control() && !next.is_ascii_whitespace() => {
                std::cfg_select! {
                    feature = "parquet" => ParquetFile::open(path).map(Self::Parquet),
                    _ => Err(Problem::new("this is a Parquet file, and this build lacks the feature `parquet`")),
                }
            }
            _ => {
                let file = TextFile::open(path, format)?;
                match JsonLines::open(&file)? {
                    Some(lines) => Ok(Self::JsonLines(lines)),
                    None => Delimited::open(&file, format, expected).map(Self::Text),
                }
            }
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
            Self::JsonLines(lines) => Header::of_names(&lines.names),
            #[cfg(feature = "parquet")]
            Self::Parquet(file) => Header::of_names(&file.names()),
            Self::Text(_) | Self::Sheet(_) => {
                let is_blank = |record: &Record| record.filled().next().is_none();
                let filled = self.records()?.filter(|record| !record.as_ref().is_ok_and(is_blank));
                let start: Vec<_> =
                    filled.take(200 + format.header_line.unwrap_or(0).min(10_000)).collect::<Result<_, _>>()?;
                Header::find(&start, format.header_line, expected)
            }
        }
    }

    fn records(&self) -> Result<Records<'_>, Problem> {
        match self {
            Self::Text(text) => text.records(),
            Self::Sheet(sheet) => Ok(Box::new(sheet.records.iter().cloned().map(Ok))),
            Self::JsonLines(lines) => lines.records(),
            #[cfg(feature = "parquet")]
            Self::Parquet(file) => file.records(),
        }
    }

    pub(super) fn body<'a>(&'a self, header: &'a Header) -> Result<Body<'a>, Problem> {
        Ok(Body::new(self.records()?, header, self.layout()))
    }

    /// Says in words what of the file cannot be read as cells.
    pub(super) fn notes(&self) -> Vec<String> {
        let left_out = |nested: &[String]| {
            let note = |name: &String| format!("the column {} is left out, as it is nested", quoted(name));
            nested.iter().map(note).collect()
        };
        match self {
            Self::Text(_) => Vec::new(),
            Self::Sheet(sheet) => sheet.notes(),
            Self::JsonLines(lines) => left_out(&lines.nested),
            #[cfg(feature = "parquet")]
            Self::Parquet(file) => left_out(&file.nested),
        }
    }

    pub(super) fn dialect(&self) -> String {
        match self {
            Self::Text(text) => format!("{}, separated by {:?}", text.file.encoding.name(), char::from(text.separator)),
            Self::Sheet(sheet) => format!("sheet {:?}", sheet.name),
            Self::JsonLines(_) => "JSON Lines".into(),
            #[cfg(feature = "parquet")]
            Self::Parquet(_) => "Parquet".into(),
        }
    }
}
