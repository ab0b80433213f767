//! The comparison of two models as a page.

use fseb_decide::{ChangedAnswer, Compared};
use fseb_message::number;

use crate::page::{Report, Table};

/// Each list has at most this many answers.
const MOST_CHANGES: usize = 200;

/// Writes a comparison as a self-contained HTML page. `source` names the data in its title.
pub fn comparison_page(found: &Compared, source: &str) -> String {
    let header = ["Score", "Old", "New", "Difference, with its 95% interval"].map(String::from).into();
    let scores = Table { header, rows: found.table(number).into_iter().map(Vec::from).collect() };
    let mut page = Report::new(format!("Two models on {source}")).lead(&found.verdict());
    page = page.paragraph(&found.changes_in_words());
    if !found.warnings.is_empty() {
        page = page.heading("Warnings").list(&found.warnings);
    }
    page = page.heading("Scores").table(&scores);

    for (is_broken, count, title) in [(true, found.broken, "Broken answers"), (false, found.mended, "Mended answers")] {
        if count == 0 {
            continue;
        }
        let abstains = if is_broken { "The new model abstains" } else { "The old model abstained" };
        let header = ["Example", "Truth", "Old", "New", abstains].map(String::from).into();
        let row = |ChangedAnswer { example, label, old, new, wrong_one_abstains, .. }: &ChangedAnswer| {
            let abstains = if *wrong_one_abstains { "yes" } else { "no" };
            vec![example.to_string(), label.clone(), old.clone(), new.clone(), abstains.into()]
        };
        let rows = found.changes.iter().filter(|change| change.is_broken == is_broken).take(MOST_CHANGES).map(row);
        page = page.heading(title);
        if count > MOST_CHANGES {
            page = page.paragraph(&format!("These are the first {MOST_CHANGES} of {count}."));
        }
        page = page.table(&Table { header, rows: rows.collect() });
    }
    page.html()
}
