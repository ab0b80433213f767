//! `fseb monitor`.

use std::fmt;
use std::io::Write;

use anyhow::{Result, bail};
use fseb::{Monitored, Request, monitoring_page};
use fseb_terminal::printable;

use crate::flags::{Asking, PageFlags};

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
    #[command(flatten)]
    page: PageFlags,
    /// Exit with the code 3 if the data has drifted
    #[arg(long)]
    fail_on_drift: bool,
    #[command(flatten)]
    asking: Asking,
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
    arguments.page.check()?;
    let request = arguments.asking.request(Request::default());
    let (model, data) = arguments.asking.open(&request)?;
    let found = model.monitor(data.input(), &request)?;
    crate::terminal::warn_all(&found.warnings);
    arguments.page.write(&arguments.asking.data, |source| monitoring_page(&found, source))?;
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
