//! `fseb evaluate` and `fseb score`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use fseb::{Evaluated, Format, Scores};

use crate::flags::{Asking, Reading, or_standard_input};

const EXAMPLES: &str = "\
Examples:
  fseb evaluate model test.csv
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
    #[command(flatten)]
    asking: Asking,
    /// Inputs from outside, to be told from the others by their uncertainty; they need no labels
    #[arg(long, value_name = "DATA")]
    ood: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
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
    let evaluated = if model.takes_photos() && data.is_dir() {
        model.evaluate_photos(data, arguments.ood.as_deref(), &policy)?
    } else if model.takes_photos() {
        model.evaluate_photo_table(data, &format, arguments.ood.as_deref(), &policy)?
    } else {
        let open = |path| model.open_table_with(path, &format, arguments.asking.bad_cells());
        let outside = arguments.ood.as_deref().map(open).transpose()?;
        open(data)?.evaluate(outside.as_ref(), &policy)?
    };
    print(&evaluated, arguments.json)
}

pub(crate) fn score(ScoreArguments { predictions, ood, json, reading }: &ScoreArguments) -> Result<()> {
    print(&fseb::score_file(or_standard_input(predictions), ood.as_deref(), &reading.over(Format::default()))?, *json)
}

fn print(Evaluated { scores, warnings, .. }: &Evaluated, json: bool) -> Result<()> {
    crate::terminal::warn_all(warnings);
    let mut stdout = std::io::stdout().lock();
    if json {
        Ok(writeln!(stdout, "{}", serde_json::to_string(scores)?)?)
    } else {
        write_table(&mut stdout, scores, None)
    }
}

pub(crate) fn write_table(out: &mut impl Write, scores: &Scores, baseline: Option<&Scores>) -> Result<()> {
    let number = |value: f64| {
        if value == 0.0 || (1e-3..1e6).contains(&value.abs()) { format!("{value:.4}") } else { format!("{value:.2e}") }
    };
    if baseline.is_some() {
        writeln!(out, "{:20}{:>12}{:>12}", "", "model", "baseline")?;
    }
    writeln!(out, "{:20}{:>12}", "n", scores.n)?;
    for (name, value) in scores.entries() {
        let trivial = baseline.and_then(|baseline| baseline.entries().into_iter().find(|entry| entry.0 == name));
        writeln!(
            out,
            "{name:20}{:>12}{}",
            number(value),
            trivial.map(|entry| format!("{:>12}", number(entry.1))).unwrap_or_default()
        )?;
    }
    Ok(())
}
