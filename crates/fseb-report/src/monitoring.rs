//! The findings of monitoring as a page.

use fseb_decide::Monitored;

use crate::page::{Report, Table};

/// The page lists at most this many classes.
const MOST_PREDICTIONS: usize = 30;

/// Writes what monitoring found as a self-contained HTML page. `source` names the data in its title.
pub fn monitoring_page(found: &Monitored, source: &str) -> String {
    let mut page = Report::new(format!("Monitoring {source}")).lead(&found.verdict());
    if !found.changes.is_empty() {
        page = page.heading("What changed").list(&found.changes);
    }
    let header = ["", "New data", "Training"].map(String::from).into();
    let rows = found.comparisons(MOST_PREDICTIONS).into_iter().map(Vec::from).collect();
    page = page.heading("How the model responds").table(&Table { header, rows }).paragraph(found.assumption);
    if !found.warnings.is_empty() {
        page = page.heading("Warnings").list(&found.warnings);
    }
    page.html()
}
