#![doc = include_str!("../README.md")]

mod colour;
mod draw;
mod figure;
mod page;

pub use figure::{Axis, Figure, Panel};
pub use page::{Report, Table};

/// Why a figure could not be drawn.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot draw a figure: {0}")]
pub struct Error(String);

impl Error {
    fn from_cause(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}
