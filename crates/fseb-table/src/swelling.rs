//! How far a packed file may grow when it is read. Without a limit, a file of a few kilobytes could use up the memory.

use super::error::Problem;

/// A file may always have this many rows.
const FREE_ROWS: u64 = 2_000_000;
/// Past that, it may have this many rows for each of its bytes.
const ROWS_A_BYTE: u64 = 10;

/// The limit for gzip, zip and Parquet, whose rows are read a few at a time.
pub(super) const UNPACKED: Growth = Growth { free_bytes: 256 << 20, factor: 250 };
/// The limit for the XML of a workbook, which is slow to read.
pub(super) const WORKBOOK_XML: Growth = Growth { free_bytes: 32 << 20, factor: 50 };
/// The limit for the cells of a workbook, which are held in memory.
pub(super) const WORKBOOK: Growth = Growth { free_bytes: 256 << 20, factor: 50 };

#[derive(Debug, Clone, Copy)]
pub(super) struct Growth {
    /// A file may always grow to this size, however small it is.
    free_bytes: u64,
    /// Past that, it may grow to this many times its own size.
    factor: u64,
}

impl Growth {
    /// Refuses a file of which `packed_bytes` have grown to `bytes`, if that is too much.
    pub(super) fn check(self, bytes: u64, packed_bytes: u64) -> Result<(), Problem> {
        if bytes <= self.free_bytes.max(packed_bytes.saturating_mul(self.factor)) {
            return Ok(());
        }
        Err(too_large(format!("{} MiB and {} times its own size", self.free_bytes >> 20, self.factor)))
    }
}

pub(super) fn check_rows(rows: u64, packed_bytes: u64) -> Result<(), Problem> {
    if rows <= FREE_ROWS.max(packed_bytes.saturating_mul(ROWS_A_BYTE)) {
        return Ok(());
    }
    Err(too_large(format!("{FREE_ROWS} rows and {ROWS_A_BYTE} rows for each of its bytes")))
}

fn too_large(limit: String) -> Problem {
    Problem::new(format!("when it is read, the file grows past the limit of {limit}"))
        .help("if it really holds so much, save it as plain CSV")
}
