//! Listing the parts of a table that Spark, Dask, pandas or Polars wrote as a folder.

use std::io::Read;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::Problem;
use crate::folder::{data_files_in, is_delta_table};

/// The value in the name of a folder whose rows have none.
const MISSING_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct ListedPart {
    pub path: PathBuf,
    /// The column and the value of each folder above it that is named as `column=value`.
    pub partitions: Vec<(String, String)>,
}

/// Lists the parts in the order of their names, in which `part.2` comes before `part.10`.
pub(super) fn parts_in(folder: &Path) -> Result<Vec<ListedPart>, Problem> {
    if is_delta_table(folder) {
        let cause = "this is a Delta table, whose files hold deleted rows too";
        return Err(Problem::new(cause).help("write its rows to a Parquet file"));
    }
    let mut parts = Vec::new();
    for path in data_files_in(folder)? {
        let relative = path.strip_prefix(folder).unwrap_or(&path);
        if is_parquet(&path)? {
            let folders = relative.parent().into_iter().flatten();
            let partitions = folders.filter_map(|name| partition_of(name.to_str()?)).collect();
            parts.push(ListedPart { path, partitions });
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
