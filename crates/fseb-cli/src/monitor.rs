//! `fseb monitor`.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use fseb::{Format, Monitored};
use fseb_terminal::printable;

use crate::flags::{Asking, Reading};
use crate::predict::list_photos;

const EXAMPLES: &str = "\
Examples:
  fseb monitor model this-week.csv
  fseb monitor model this-week.csv --json --html drift.html --fail-on-drift";

/// The terminal lists at most this many classes.
const MOST_PREDICTIONS: usize = 8;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write the findings as a page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Replace the file of --html, if it is there
    #[arg(long, requires = "html")]
    force: bool,
    /// Exit with the code 3 if the data has drifted
    #[arg(long)]
    fail_on_drift: bool,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    reading: Reading,
}

/// The error of `--fail-on-drift`.
#[derive(Debug)]
pub(crate) struct Drifted;

impl fmt::Display for Drifted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the data has drifted")
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    if let Some(page) = arguments.html.as_ref().filter(|page| page.exists() && !arguments.force) {
        bail!(
            "{}: the file is already there\n  help: choose another --html, or replace it with --force",
            page.display()
        );
    }
    let (model, policy, data) = arguments.asking.open()?;
    let found = if model.takes_photos() {
        model.monitor_photo_files(&list_photos(&arguments.reading, &model, data, &[])?.paths, &policy)?
    } else {
        let format = arguments.reading.over(Format::default());
        model.open_table_with(data, &format, arguments.asking.bad_cells())?.monitor(&policy)?
    };
    crate::terminal::warn_all(&found.warnings);
    if let Some(page) = &arguments.html {
        let source = data.file_name().unwrap_or(data.as_os_str()).to_string_lossy();
        std::fs::write(page, found.html(&source)).with_context(|| page.display().to_string())?;
    }
    let mut stdout = std::io::stdout().lock();
    let written = if arguments.json {
        writeln!(stdout, "{}", crate::output::json(&serde_json::to_value(&found)?)).map_err(Into::into)
    } else {
        write_text(&mut stdout, &found)
    };
    // The exit code must tell of drift even if nobody reads the output.
    if found.drift && arguments.fail_on_drift {
        bail!(Drifted);
    }
    written
}

fn write_text(out: &mut impl Write, found: &Monitored) -> Result<()> {
    writeln!(out, "{}", found.verdict())?;
    for change in &found.changes {
        writeln!(out, "  {}", printable(change))?;
    }
    let mut rows = vec![["", "new data", "training"].map(String::from).to_vec()];
    rows.extend(found.comparisons(MOST_PREDICTIONS).into_iter().map(Vec::from));
    writeln!(out)?;
    crate::scores::write_aligned(out, &rows)?;
    Ok(writeln!(out, "\n{}", found.assumption)?)
}
