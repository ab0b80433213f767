//! The findings of monitoring as a page.

use fseb_report::{Report, Table};

use super::findings::Monitored;

/// The page lists at most this many classes.
const MOST_PREDICTIONS: usize = 30;

impl Monitored {
    /// A self-contained HTML page. `source` names the data in its title.
    pub fn html(&self, source: &str) -> String {
        let mut page = Report::new(format!("Monitoring {source}")).lead(&self.verdict());
        if !self.changes.is_empty() {
            page = page.heading("What changed").list(&self.changes);
        }
        let header = ["", "New data", "Training"].map(String::from).into();
        let rows = self.comparisons(MOST_PREDICTIONS).into_iter().map(Vec::from).collect();
        page = page.heading("How the model responds").table(&Table { header, rows }).paragraph(self.assumption);
        if !self.warnings.is_empty() {
            page = page.heading("Warnings").list(&self.warnings);
        }
        page.html()
    }
}
