//! Turning errors and panics into Python's exceptions.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fseb::Error;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::settings::KEYWORDS;

/// Runs `work` while other Python threads go on.
pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    py.detach(|| catch_unwind(AssertUnwindSafe(work))).map_err(from_panic)?.map_err(from_error)
}

pub(crate) fn from_error(error: Error) -> PyErr {
    match error.with_wording(KEYWORDS) {
        error @ (Error::File { .. } | Error::Photos(_)) => PyOSError::new_err(error.to_string()),
        error => PyValueError::new_err(error.to_string()),
    }
}

/// PyO3's own exception for a panic would pass through `except Exception`.
pub(crate) fn from_panic(panic: Box<dyn Any + Send>) -> PyErr {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("fseb failed, which is a bug: {}", message.unwrap_or("the cause is unknown")))
}
