//! The ranking of a table's columns.

use fseb_message::{counted, percent};

use super::formatting::table;
use crate::page::Report;

const MOST_COLUMNS: usize = 15;

pub(super) fn add_importance(page: Report, importance: &[(String, f64)]) -> Report {
    let Some(&(_, greatest)) = importance.first() else { return page };
    let shown = &importance[..importance.len().min(MOST_COLUMNS)];
    let rows = shown.iter().map(|(column, growth)| [column.clone(), percent(growth.max(0.0))]);
    let shade = |row: usize, column: usize| if column == 1 { shown[row].1 / greatest.max(0.01) } else { 0.0 };
    let mut method =
        "This is how much the loss on held-out rows grows when a column is shuffled between them. Columns that \
        repeat each other share their importance, and importance does not show what causes what."
            .to_owned();
    if importance.len() > shown.len() {
        method +=
            &format!(" The list leaves out {} that matter less.", counted(importance.len() - shown.len(), "column"));
    }
    page.heading("Which columns matter")
        .shaded_table(&table(["Column", "Loss grows by"], rows), shade)
        .paragraph(&method)
}
