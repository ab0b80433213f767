//! `fseb predict`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fseb::rows::{Cell, Column, ColumnKind, RowLayout};
use fseb::{Format, Model, Prediction, Request, TablesInFolder};

use crate::flags::{Asking, is_standard_input};
use crate::output::{OutputFlags, OutputFormat};
use crate::terminal::{say, warn_all};

const EXAMPLES: &str = "\
Examples:
  fseb predict model new.csv --keep id > predictions.csv
  fseb predict model new.csv --coverage 0.95 --abstain-rate 0.2
  fseb predict model new.csv --max-error 0.1 --explain
  fseb predict model new.parquet --quantiles 0.1,0.5,0.9 --out predictions.parquet
  fseb predict model january.csv february.csv more-months/ --name-files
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
    /// Add the columns file and file_row, which say where each input came from
    #[arg(long)]
    name_files: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    asking: Asking,
    /// More files or folders. They are predicted one after the other, as if they were one table
    #[arg(value_name = "MORE_DATA", help_heading = None)]
    more: Vec<PathBuf>,
}

pub(crate) fn run(arguments: Arguments) -> Result<()> {
    let Arguments { explain, keep, quantiles, name_files, output, asking, more } = arguments;
    let mut request = asking.request(Request::default());
    request.explain = explain;
    request.keep = keep;
    request.quantiles = quantiles;
    output.check()?;

    let model = asking.load(&request)?;
    let paths = files_in(&model, [asking.data.clone()].into_iter().chain(more), &output)?;
    let first = model.open(&paths[0], &asking.reading)?;
    let of_first = model.predict(first.input(), &request)?;
    let mut layout = of_first.layout();
    // Every file is checked before a row is written. Each is opened again later, so that memory does not grow with their number.
    for path in &paths[1..] {
        layout = suiting_file(layout, &model, path, &asking.reading, &request)?;
    }
    if output.format() == OutputFormat::Csv {
        layout = layout.keeping_text();
    }

    let mut columns = layout.columns();
    if name_files {
        for (name, kind) in [("file", ColumnKind::Text), ("file_row", ColumnKind::Count)] {
            if columns.iter().any(|column| column.name == name) {
                bail!(fseb::Error::Setting(
                    format!("--name-files adds the column {name}, so it cannot be kept too").into()
                ));
            }
            columns.push(Column { name: name.into(), kind });
        }
    }
    let mut rows = output.begin(&columns, model.classes().unwrap_or_default())?;
    let mut counts = Counts::default();
    let mut write = |path: &Path, predictions: fseb::Predictions| -> Result<()> {
        let source = if paths.len() > 1 { format!("{}: ", path.display()) } else { String::new() };
        predictions.notes().iter().for_each(|note| say("warning: ", &format!("{source}{note}")));
        for outcome in predictions {
            let mut outcome = outcome?;
            counts.add(outcome.prediction.as_ref().ok());
            let file_row = std::mem::replace(&mut outcome.row, counts.inputs);
            let mut cells = layout.cells(&outcome);
            if name_files {
                cells.extend([Cell::Text(path.to_string_lossy()), Cell::Count(file_row)]);
            }
            rows.write(&cells)?;
        }
        Ok(())
    };
    write(&paths[0], of_first)?;
    for path in &paths[1..] {
        let data = model.open(path, &asking.reading)?;
        write(path, model.predict(data.input(), &request)?)?;
    }
    rows.finish()?;
    counts.say(if model.takes_photos() { "photos" } else { "rows" });
    Ok(())
}

/// Replaces each folder of tables by the files in it, but for the one that is being written. There is at least one.
fn files_in(model: &Model, given: impl Iterator<Item = PathBuf>, output: &OutputFlags) -> Result<Vec<PathBuf>> {
    let out = output.file();
    let folder_of_out = out.and_then(|out| std::path::absolute(out).ok()?.parent()?.canonicalize().ok());
    let writes_parquet = output.format() == OutputFormat::Parquet;
    let out = out.and_then(|out| out.canonicalize().ok());
    let mut files = Vec::new();
    for path in given {
        if model.takes_photos() || is_standard_input(&path) || !path.is_dir() {
            files.push(path);
            continue;
        }
        let TablesInFolder { mut tables, others, .. } = TablesInFolder::list(&path)?;
        let holds_out =
            path.canonicalize().is_ok_and(|path| folder_of_out.as_ref().is_some_and(|folder| folder.starts_with(path)));
        if holds_out && writes_parquet && tables == [path.clone()] {
            bail!("{}: the output would become a part of this Parquet table, so write it elsewhere", path.display());
        }
        tables.retain(|table| out.is_none() || table.canonicalize().ok() != out);
        if tables.is_empty() {
            bail!("{}: the folder holds no table but the one that is to be written", path.display());
        }
        if let [first, ..] = &others[..] {
            let (count, first) = (others.len(), first.display());
            warn_all(&[format!("files that are not named as tables are left out: {count}, such as {first}")]);
        }
        files.extend(tables);
    }
    // Each of several files is read twice.
    let is_stream = |file: &PathBuf| is_standard_input(file) || file.exists() && !file.is_file() && !file.is_dir();
    if files.len() > 1 && files.iter().any(is_stream) {
        bail!(fseb::Error::Setting("standard input or a pipe cannot be one of several files".into()));
    }
    Ok(files)
}

/// Checks that the model can predict a further file, and makes the layout suit its kept columns.
fn suiting_file<'a>(
    layout: RowLayout<'a>,
    model: &Model,
    path: &Path,
    format: &Format,
    request: &Request,
) -> Result<RowLayout<'a>> {
    let data = model.open(path, format)?;
    Ok(layout.suiting(&model.predict(data.input(), request)?.layout()))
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
