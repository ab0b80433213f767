//! `fseb evaluate` and `fseb score`.

use std::path::PathBuf;

use anyhow::Result;
use fseb::{Breakdown, Evaluated, Format, OpenData, Request};

use crate::flags::Asking;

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
    reading: Format,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { by, ood, json, asking } = arguments;
    let request = asking.request(Request::default());
    let (model, data) = asking.open(&request)?;
    let outside = ood.as_ref().map(|path| model.open(path, &asking.reading)).transpose()?;

    let breakdown = Breakdown { by: by.as_deref(), outside: outside.as_ref().map(OpenData::input) };
    print(&model.evaluate(data.input(), &request, breakdown)?, *json)
}

pub(crate) fn score(ScoreArguments { predictions, ood, json, reading }: &ScoreArguments) -> Result<()> {
    print(&fseb::score_file(predictions, ood.as_deref(), reading)?, *json)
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
