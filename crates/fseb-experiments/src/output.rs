//! What an experiment leaves behind: files in its folder, and a table on standard output.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use comfy_table::presets::ASCII_MARKDOWN;
use fseb_report::{Figure, Report, Table};

use crate::results::Results;

/// A figure, with the stem of its file and its caption.
pub(crate) struct Captioned {
    pub name: &'static str,
    pub caption: &'static str,
    pub figure: Figure,
}

pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn create(path: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&path)
            .with_context(|| format!("cannot create {}; give --out another folder", path.display()))?;
        Ok(Self(path))
    }

    /// Replaces a file whole, or not at all.
    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let (path, draft) = (self.0.join(name), self.0.join(format!(".{name}.{}", std::process::id())));
        let written = std::fs::write(&draft, text).and_then(|()| std::fs::rename(&draft, &path));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    pub(crate) fn write_results(&self, results: &Results) -> Result<()> {
        self.write("results.json", &(serde_json::to_string_pretty(results)? + "\n")).map(drop)
    }

    /// Writes the figures and the report, and returns the report's path.
    pub(crate) fn write_report(
        &self,
        about: &str,
        results: &Results,
        table: &Table,
        figures: &[Captioned],
    ) -> Result<PathBuf> {
        let Results { experiment, tier, commit, hardware, rows } = results;
        let mut report = Report::new(format!("fseb: {experiment}")).paragraph(about).table(table);
        for Captioned { name, caption, figure } in figures {
            self.write(&format!("{name}.svg"), &figure.svg()?)?;
            report = report.figure(figure, caption)?;
        }
        report = report.heading("This run").paragraph(&format!(
            "Tier {tier}, at commit {commit}, on {hardware}. With several runs, the table gives the mean and its \
             standard error, and the figures show the first seed."
        ));
        for row in rows.chunk_by(|a, b| a.index == b.index).map(|runs| &runs[0]) {
            let summary = format!("Settings of {} (context: {})", row.name, row.context);
            report = report.details(&summary, &serde_json::to_string_pretty(&row.settings)?);
        }
        self.write("report.html", &report.html())
    }
}

pub(crate) fn print(name: &str, table: &Table, report: &Path) {
    let mut text = comfy_table::Table::new();
    text.load_style(ASCII_MARKDOWN).set_header(&table.header).add_rows(&table.rows);
    println!("{name}\n\n{text}\n\nReport: {}\n", report.display());
}
