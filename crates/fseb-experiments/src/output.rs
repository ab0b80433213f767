//! The tables, figures and report of an experiment.

use anyhow::Result;
use fseb_report::{Figure, Report};

use crate::experiments::About;
use crate::folder::Folder;
use crate::lines::Line;
use crate::table::{self, Column, Summary};

/// A figure, with the stem of its file and its caption.
pub(crate) struct Captioned {
    pub name: &'static str,
    pub caption: &'static str,
    pub figure: Figure,
}

/// Writes them into `folder`, and prints the table.
pub(crate) fn publish(about: &About, lines: &[Line], figures: &[Captioned], folder: &Folder) -> Result<()> {
    let columns = [about.columns.concat(), vec![Column::number("train_seconds", "Seconds", 1)]].concat();
    let summary = Summary::new(lines, &columns);
    // The paper's figures are of the test sets.
    let on_test = lines.iter().all(|line| line.entry.settings["setup"]["score_on"] == "test");
    let table = summary.table(if on_test { about.published } else { &[] });
    let markdown = table::markdown(&table);
    folder.write("table.md", &markdown)?;
    folder.write("table.csv", summary.csv()?)?;
    folder.write("table.tex", table::latex(&table))?;

    let mut report = Report::new(format!("fseb: {}", about.name)).paragraph(about.text).table(&table).paragraph(
        "With several seeds or splits, the table gives the mean and its standard error, and curves show the first seed.",
    );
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
    println!("{}\n\n{markdown}\nReport: {}\n", about.name, report.display());
    Ok(())
}
