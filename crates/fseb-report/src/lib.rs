//! Plots as SVG, and reports as one HTML file that loads nothing else.
//!
//! Every string is treated as text, never as markup.
//!
//! ```
//! use fseb_report::{Axis, Figure, Panel, Report};
//!
//! let panel = Panel::new("Loss", Axis::new("step", 0.0..2.0), Axis::new("nats", 0.0..1.0))
//!     .line("train", 0, [(0.0, 0.9), (1.0, 0.4), (2.0, 0.3)]);
//! let html = Report::new("A run").figure(&Figure::new([panel]), "The loss falls.")?.html();
//! assert!(html.contains("<svg"));
//! # Ok::<(), fseb_report::Error>(())
//! ```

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
