//! The files of a folder that may hold data.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{Problem, TableError};

/// The name of a table ends in one of these.
const EXTENSIONS: [&str; 11] = ["csv", "tsv", "tab", "psv", "xlsx", "json", "jsonl", "ndjson", "parquet", "gz", "zip"];

/// The tables in a folder and in those beneath it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TablesInFolder {
    /// They are in the order of their names. The parts of a Parquet table are one entry, which is the folder itself.
    pub tables: Vec<PathBuf>,
    /// The files whose names are not those of a table, or of a part of the Parquet table.
    pub others: Vec<PathBuf>,
}

impl TablesInFolder {
    /// Lists a folder, without its hidden files.
    pub fn list(folder: &Path) -> Result<Self, TableError> {
        let ends_in =
            |path: &PathBuf, wanted: &str| path.extension().is_some_and(|end| end.eq_ignore_ascii_case(wanted));
        let is_table = |path: &PathBuf| EXTENSIONS.iter().any(|extension| ends_in(path, extension));
        let files = data_files_in(folder).map_err(|problem| problem.of(folder))?;
        let (tables, others): (Vec<_>, _) = files.into_iter().partition(is_table);
        let is_parquet = |path: &PathBuf| ends_in(path, "parquet");
        let is_partition = |path: &Path| {
            path != folder && path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='))
        };
        let is_partitioned = tables.iter().any(|table| is_parquet(table) && table.parent().is_some_and(is_partition));
        if !(tables.iter().all(is_parquet) || is_partitioned || is_delta_table(folder)) {
            return Ok(Self { tables, others });
        }
        // Some programs give the parts of a Parquet table no extension, so its reader decides about those files.
        let is_left_out = |path: &PathBuf| path.extension().is_some() && !is_parquet(path);
        let others = tables.into_iter().chain(others).filter(is_left_out).collect();
        Ok(Self { tables: vec![folder.into()], others })
    }
}

/// Whether a log says which files of this folder count.
pub(crate) fn is_delta_table(folder: &Path) -> bool {
    folder.join("_delta_log").exists()
}

/// Lists the files in the order of their names, in which `part.2` comes before `part.10`.
pub(crate) fn data_files_in(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    // Writers keep their own records in files such as `_SUCCESS` and `.part-0.crc`, and Excel its locks in `~$book.xlsx`.
    let is_data = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_hidden = name.starts_with('.') || name.starts_with("~$");
        entry.depth() == 0 || !is_hidden && (name.contains('=') || !name.starts_with('_'))
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_key(natural_key).into_iter().filter_entry(is_data) {
        let entry = entry.map_err(Problem::new)?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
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
