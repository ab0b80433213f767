//! `fseb compare`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fseb::{Backend, ChangedAnswer, Compared, Format, Model, Request, SavedModel, comparison_page};

use crate::flags::{PageFlags, is_standard_input};
use crate::scores::{number, write_aligned};

const EXAMPLES: &str = "\
Examples:
  fseb compare january february labelled-march.csv
  fseb compare old new test-photos/ --json --html changes.html";

/// The terminal lists at most this many broken answers, and as many mended ones.
const MOST_CHANGES: usize = 10;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The folder of the old model
    old: PathBuf,
    /// The folder of the new one
    new: PathBuf,
    /// Labelled examples that neither model has seen, as `fseb evaluate` takes them
    data: PathBuf,
    /// Print one JSON object, which lists every changed answer
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    page: PageFlags,
    /// The rows of each value of this column, such as of one patient, count as one piece of evidence
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// For a number: a miss by more than this is wrong [default: the old model's root mean squared error]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if there is one
    #[arg(long, default_value_t)]
    backend: Backend,
    #[command(flatten)]
    reading: Format,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { data, reading, group, .. } = arguments;
    arguments.page.check()?;
    let mut request = Request::default();
    request.decision.tolerance = arguments.tolerance;
    let load = |folder: &Path| -> Result<Model> { Ok(SavedModel::read(folder)?.build(&arguments.backend.device()?)?) };
    let (old, new) = (load(&arguments.old)?, load(&arguments.new)?);

    // Each model has its own marks of missing values, but standard input can be read only once.
    let for_new = new.open(data, reading)?;
    let for_old = (!is_standard_input(data)).then(|| old.open(data, reading)).transpose()?;
    let of_old = old.label(for_old.as_ref().unwrap_or(&for_new).input(), &request, group.as_deref())?;
    let found = of_old.compared_with(&new.label(for_new.input(), &request, group.as_deref())?)?;

    crate::terminal::warn_all(&found.warnings);
    arguments.page.write(data, |source| comparison_page(&found, source))?;
    let mut stdout = std::io::stdout().lock();
    if arguments.json {
        return Ok(writeln!(stdout, "{}", crate::output::json(&serde_json::to_value(&found)?))?);
    }
    write_text(&mut stdout, &found)
}

fn write_text(out: &mut impl Write, found: &Compared) -> Result<()> {
    writeln!(out, "{}\n{}\n", found.verdict(), found.changes_in_words())?;
    let header = ["", "old", "new", "difference (95% interval)"].map(String::from);
    write_aligned(out, &Vec::from_iter([header].into_iter().chain(found.table(number)).map(Vec::from)))?;

    for (is_broken, count, title) in [(true, found.broken, "broken"), (false, found.mended, "mended")] {
        let mut rows = vec![[title, "truth", "old", "new"].map(String::from).to_vec()];
        let changes = found.changes.iter().filter(|change| change.is_broken == is_broken).take(MOST_CHANGES);
        for ChangedAnswer { example, label, old, new, .. } in changes {
            rows.push(vec![example.to_string(), label.clone(), old.clone(), new.clone()]);
        }
        if count > 0 {
            writeln!(out)?;
            write_aligned(out, &rows)?;
        }
        if count > MOST_CHANGES {
            writeln!(out, "and {} more, which --json lists", count - MOST_CHANGES)?;
        }
    }
    Ok(())
}
