//! `fseb predict`.

use anyhow::Result;
use fseb::{Prediction, Request};

use crate::flags::Asking;
use crate::output::{OutputFlags, OutputFormat};
use crate::terminal::{say, warn_all};

const EXAMPLES: &str = "\
Examples:
  fseb predict model new.csv --keep id > predictions.csv
  fseb predict model new.csv --coverage 0.95 --abstain-rate 0.2
  fseb predict model new.csv --max-error 0.1 --explain
  fseb predict model new.parquet --quantiles 0.1,0.5,0.9 --out predictions.parquet
  fseb predict model new-photos/";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Add the column because: the cells or words that moved each prediction most, or the nearest training photos
    #[arg(long)]
    explain: bool,
    /// Carry this column of a table into the output, after the others; may be repeated
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,
    /// For a number, add a column for each of these quantiles, such as 0.1,0.5,0.9
    #[arg(long, value_name = "LEVELS", value_delimiter = ',')]
    quantiles: Vec<f64>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    asking: Asking,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let Arguments { explain, keep, quantiles, output, asking } = arguments;
    let mut request = asking.request(Request::default());
    request.explain = explain;
    request.keep = keep;
    request.quantiles = quantiles;
    output.check()?;

    let (model, data) = asking.open(&request)?;
    let predictions = model.predict(data.input(), &request)?;
    warn_all(predictions.notes());
    let layout = match output.format() {
        OutputFormat::Csv => predictions.layout().keeping_text(),
        _ => predictions.layout(),
    };

    let mut rows = output.begin(&layout.columns(), model.classes().unwrap_or_default())?;
    let mut counts = Counts::default();
    for outcome in predictions {
        let outcome = outcome?;
        counts.add(outcome.prediction.as_ref().ok());
        rows.write(&layout.cells(&outcome))?;
    }
    rows.finish()?;
    counts.say(if model.takes_photos() { "photos" } else { "rows" });
    Ok(())
}

#[derive(Default)]
struct Counts {
    inputs: u64,
    abstained: u64,
    unfamiliar: u64,
    with_cut_text: u64,
    later: u64,
}

impl Counts {
    /// An unreadable photo has no prediction.
    fn add(&mut self, prediction: Option<&Prediction>) {
        self.inputs += 1;
        self.abstained += u64::from(prediction.is_none_or(|prediction| prediction.abstain.is_some()));
        self.unfamiliar += u64::from(prediction.is_none_or(Prediction::is_unfamiliar));
        self.with_cut_text += u64::from(prediction.is_some_and(|prediction| prediction.is_text_cut));
        self.later += u64::from(prediction.is_some_and(|prediction| prediction.horizon.is_some()));
    }

    fn say(&self, things: &str) {
        let Self { inputs, abstained, unfamiliar, with_cut_text, later } = self;
        if *later > 0 {
            say("", &format!("{later} of {inputs} {things} lie past the last date of training"));
        }
        if *with_cut_text > 0 {
            warn_all(&[format!(
                "the encoder reads only the beginning of a long text, which cut {with_cut_text} of {inputs} short"
            )]);
        }
        let answered = inputs - abstained;
        let uncertain = abstained - unfamiliar;
        say(
            "",
            &format!(
                "answered {answered} of {inputs} {things}; abstained on {uncertain} as uncertain and {unfamiliar} as unfamiliar"
            ),
        );
    }
}
