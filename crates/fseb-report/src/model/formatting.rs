//! How the report writes tables.

use crate::page::Table;

pub(super) fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Table {
    Table { header: header.map(String::from).into(), rows: rows.into_iter().map(Vec::from).collect() }
}
