//! `fseb evaluate` and `fseb score`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use fseb::{Error, Evaluated, Format};

use crate::flags::{Asking, Reading};

const EXAMPLES: &str = "\
Examples:
  fseb evaluate model test.csv
  fseb evaluate model test.csv --cost Yes=5 --by region
  fseb evaluate model test-photos/ --ood unrelated-photos/ --json";

const SCORE_EXAMPLES: &str = "\
Example:
  fseb score logits.csv --ood logits-on-noise.csv

  label,logit_cat,logit_dog
  cat,2.1,-0.3
  dog,0.2,1.7";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Also score the rows of each value of this column, or of each fifth of its numbers
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Inputs from outside, to be told from the others by their uncertainty; they need no labels
    #[arg(long, value_name = "DATA")]
    ood: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Debug, clap::Args)]
#[command(after_help = SCORE_EXAMPLES)]
pub(crate) struct ScoreArguments {
    #[arg(help = "A table with a column label, and p_CLASS or logit_CLASS for each class; or - for standard input")]
    predictions: PathBuf,
    /// Predictions on inputs from outside, to be told from the others by their entropy; they need no labels
    #[arg(long, value_name = "PREDICTIONS")]
    ood: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let ((model, policy, data), format) = (arguments.asking.open()?, arguments.reading.over(Format::default()));
    let by = arguments.by.as_deref();
    let evaluated = if model.takes_photos() && data.is_dir() {
        if by.is_some() {
            bail!(Error::Setting("--by is only for tables".into()));
        }
        model.evaluate_photos(data, arguments.ood.as_deref(), &policy)?
    } else if model.takes_photos() {
        model.evaluate_photo_table(data, &format, by, arguments.ood.as_deref(), &policy)?
    } else {
        let open = |path| model.open_table_with(path, &format, arguments.asking.bad_cells());
        let outside = arguments.ood.as_deref().map(open).transpose()?;
        open(data)?.evaluate_by(by, outside.as_ref(), &policy)?
    };
    print(&evaluated, arguments.json)
}

pub(crate) fn score(ScoreArguments { predictions, ood, json, reading }: &ScoreArguments) -> Result<()> {
    print(&fseb::score_file(predictions, ood.as_deref(), &reading.over(Format::default()))?, *json)
}

fn print(evaluated: &Evaluated, json: bool) -> Result<()> {
    crate::terminal::warn_all(&evaluated.warnings);
    let mut stdout = std::io::stdout().lock();
    if json {
        crate::scores::write_json(&mut stdout, evaluated)
    } else {
        crate::scores::write_tables(&mut stdout, evaluated)
    }
}
