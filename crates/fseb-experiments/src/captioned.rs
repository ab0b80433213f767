//! A figure of a report.

use fseb_report::Figure;

/// A figure, with the stem of its file and its caption.
pub(crate) struct Captioned {
    pub name: &'static str,
    pub caption: &'static str,
    pub figure: Figure,
}
