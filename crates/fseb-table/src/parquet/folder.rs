//! Listing the parts of a table that Spark, Dask, pandas or Polars wrote as a folder.

use std::io::Read;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use crate::error::Problem;

/// The value in the name of a folder whose rows have none.
const MISSING_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct ListedPart {
    pub path: PathBuf,
    /// The column and the value of each folder above it that is named as `column=value`.
    pub partitions: Vec<(String, String)>,
}

/// Lists the parts in the order of their names, in which `part.2` comes before `part.10`.
pub(super) fn parts_in(folder: &Path) -> Result<Vec<ListedPart>, Problem> {
    if folder.join("_delta_log").exists() {
        let cause = "this is a Delta table, whose files hold deleted rows too";
        return Err(Problem::new(cause).help("write its rows to a Parquet file"));
    }
    // The writers keep their own records in files such as `_SUCCESS` and `.part-0.crc`.
    let is_data = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || name.contains('=') && !name.starts_with('.') || !name.starts_with(['.', '_'])
    };
    let mut parts = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_key(natural_key).into_iter().filter_entry(is_data) {
        let entry = entry.map_err(Problem::new)?;
        let relative = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        if entry.file_type().is_file() && is_parquet(entry.path())? {
            let folders = relative.parent().into_iter().flatten();
            let partitions = folders.filter_map(|name| partition_of(name.to_str()?)).collect();
            parts.push(ListedPart { path: entry.into_path(), partitions });
        }
    }
    if parts.is_empty() {
        return Err(Problem::new("this is a folder, not a table, and it holds no Parquet files"));
    }
    Ok(parts)
}

/// A damaged part must be an error, so a file counts by its name too.
fn is_parquet(path: &Path) -> std::io::Result<bool> {
    let mut start = Vec::new();
    std::fs::File::open(path)?.take(4).read_to_end(&mut start)?;
    Ok(start == b"PAR1" || path.extension().is_some_and(|extension| extension == "parquet"))
}

fn partition_of(folder: &str) -> Option<(String, String)> {
    let (name, value) = folder.split_once('=')?;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(name), if value == MISSING_PARTITION { String::new() } else { decoded(value) }))
}

/// The name of an entry, with zeros before each of its numbers.
fn natural_key(entry: &DirEntry) -> Vec<u8> {
    let runs = entry.file_name().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let padded = |run: &[u8]| {
        let zeros = if run[0].is_ascii_digit() { 20_usize.saturating_sub(run.len()) } else { 0 };
        [&vec![b'0'; zeros], run].concat()
    };
    runs.flat_map(padded).collect()
}
