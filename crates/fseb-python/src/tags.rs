//! Tags that are written as text.

use pyo3::prelude::*;

/// The tags of a cell, as a file's are read. One that is `known` is never split.
#[pyfunction]
pub(crate) fn split_tags(cell: &str, known: Vec<String>) -> Vec<String> {
    fseb::split_tags(cell, |name| known.iter().any(|tag| tag == name))
}
