//! The tables, figures and report of an experiment.

use anyhow::Result;
use fseb_report::Report;

use crate::captioned::Captioned;
use crate::experiments::About;
use crate::folder::Folder;
use crate::lines::Line;
use crate::run::{AUTOMATIC_SCALE, KERNEL_TRACE};
use crate::table::{Column, Summary, baseline};
use crate::table_forms::{latex, markdown};

/// Every table ends with these, unless it has them already.
const LAST_COLUMNS: [Column; 4] = [
    AUTOMATIC_SCALE,
    KERNEL_TRACE,
    Column::number("train_seconds", "Seconds", 1),
    Column::number("predict_seconds", "Seconds to predict 1,000", 3),
];

/// Writes them into `folder`, and prints the table.
pub(crate) fn publish(about: &About, lines: &[Line], figures: &[Captioned], folder: &Folder) -> Result<()> {
    let mut columns = about.columns.concat();
    let is_new = |column: &Column| about.columns.concat().iter().all(|other| other.key != column.key);
    columns.extend(LAST_COLUMNS.into_iter().filter(is_new));
    let summary = Summary::new(lines, &columns);
    // The paper's figures are of the test sets.
    let on_test = lines.iter().all(|line| line.entry.settings["setup"]["score_on"] == "test");
    let table = summary.table(if on_test { about.published } else { &[] });
    let (mut text, mut tex) = (markdown(&table), latex(&table));
    let mut report = Report::new(format!("fseb: {}", about.name)).paragraph(about.text).table(&table).paragraph(
        "With several seeds or splits, the table gives the mean and its standard error, and curves show the first seed.",
    );
    if let Some(examples) = scored_examples(lines) {
        let note = format!(
            "Each run is scored on {examples} examples. A standard error over seeds does not show how the scores would vary \
             with other examples."
        );
        text += &format!("\n{note}\n");
        report = report.paragraph(&note);
    }
    let differences = Summary::new(lines, &about.columns.concat()).differences();
    if let Some(baseline) = baseline(lines).filter(|_| !differences.rows.is_empty()) {
        let caption = format!(
            "Each row less the baseline ({}), paired by seed and split. With several, the 95% interval follows.",
            baseline.entry.title()
        );
        text += &format!("\n{caption}\n\n{}", markdown(&differences));
        tex += &format!("\n{}", latex(&differences));
        report = report.paragraph(&caption).table(&differences);
    }
    folder.write("table.md", &text)?;
    folder.write("table.csv", summary.csv()?)?;
    folder.write("table.tex", tex)?;

    for Captioned { name, caption, figure } in figures {
        folder.write(&format!("{name}.svg"), figure.svg()?)?;
        report = report.figure(figure, caption)?;
    }
    report = report.heading("The runs");
    for Line { entry, rows } in lines {
        let runs = rows.chunk_by(|a, b| a.run == b.run).map(|rows| (&rows[0].run, &rows[0].origin));
        let runs = runs.map(|(run, origin)| format!("runs/{run}: commit {}, on {}\n", origin.commit, origin.hardware));
        let settings = serde_json::to_string_pretty(&entry.settings)?;
        report = report.details(&entry.title(), &format!("{}\n{settings}", runs.collect::<String>()));
    }
    let report = folder.write("report.html", report.html())?;
    println!("{}\n\n{text}\nReport: {}\n", about.name, report.display());
    Ok(())
}

/// The number of test or validation examples, if all runs have the same.
fn scored_examples(lines: &[Line]) -> Option<u64> {
    let mut counts = lines.iter().flat_map(|line| &line.rows).map(|row| row.scores.get("n")?.as_u64());
    let first = counts.next()??;
    counts.all(|count| count == Some(first)).then_some(first)
}
