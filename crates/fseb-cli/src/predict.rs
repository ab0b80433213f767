//! `fseb predict`.

use std::path::Path;

use anyhow::{Result, bail};
use fseb::data::photo::Listing;
use fseb::data::table::{StoredType, Values};
use fseb::rows::{Cell, Column, ColumnKind, Digits, PredictionRows};
use fseb::{Error, Format, ListedPhotos, Model, Policy, Prediction};

use crate::flags::{Asking, Reading, is_standard_input};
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
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', value_parser = level)]
    quantiles: Vec<f64>,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    reading: Reading,
}

fn level(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|&level| level > 0.0 && level < 1.0)
        .ok_or("give a level between 0 and 1, such as 0.9")
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let quantiles = &arguments.quantiles;
    if let Some(place) = (0..quantiles.len()).find(|&place| quantiles[..place].contains(&quantiles[place])) {
        bail!(Error::Setting(format!("--quantiles has {} twice", quantiles[place])));
    }
    arguments.output.check()?;
    let (model, policy, data) = arguments.asking.open()?;
    let policy = policy.with_explanations(arguments.explain);
    if model.classes().is_some() && !quantiles.is_empty() {
        bail!(Error::Setting("--quantiles is for a model of a number, and this one predicts classes".into()));
    }
    if model.takes_photos() {
        photos(arguments, &model, &policy, data)
    } else {
        table(arguments, &model, &policy, data)
    }
}

fn photos(arguments: &Arguments, model: &Model, policy: &Policy, data: &Path) -> Result<()> {
    let keep: Vec<_> = arguments.keep.iter().map(String::as_str).collect();
    let ListedPhotos { paths: photos, kept, kept_types, .. } = list_photos(&arguments.reading, model, data, &keep)?;
    let kinds = kinds_of_kept(&kept_types, &arguments.output);
    let rows = PredictionRows::new(model.classes(), policy.explain);
    let columns = with_kept(rows.columns(true), &keep, &kinds);
    let predictions = model.predict_photo_files(&photos, policy)?;
    let mut counts = Counts::default();
    let mut output = arguments.output.begin(&columns, model.classes().unwrap_or_default())?;
    for (row, photo) in predictions.enumerate() {
        let (path, prediction) = photo?;
        let mut cells = vec![Cell::Text(path.to_string_lossy())];
        counts.add(prediction.as_ref().ok());
        match prediction {
            Ok(prediction) => rows.add_cells(&prediction, &mut cells),
            Err(cause) => rows.add_unreadable(cause, &mut cells),
        }
        cells.extend(kept.iter().zip(&kinds).map(|(values, &kind)| kept_cell(values, row, kind)));
        output.write(&cells)?;
    }
    output.finish()?;
    counts.say("photos");
    Ok(())
}

/// Lists one photo, those of a folder, or those that a table names, with the columns to `keep` of it.
pub(crate) fn list_photos(reading: &Reading, model: &Model, data: &Path, keep: &[&str]) -> Result<ListedPhotos> {
    let Listing { photos, strays, .. } = if is_standard_input(data) { Listing::default() } else { Listing::of(data)? };
    if photos.is_empty() && !data.is_dir() {
        return Ok(model.photos_in_table(data, &reading.over(Format::default()), keep)?);
    }
    if !keep.is_empty() {
        bail!(Error::Setting("--keep is only for tables".into()));
    }
    if photos.is_empty() {
        bail!("{}: the model takes photos, and there are none here", data.display());
    }
    if let Some(first) = strays.first() {
        warn_all(&[format!("passed over files that are not photos, such as {}: {}", first.display(), strays.len())]);
    }
    let mut listed = ListedPhotos::default();
    listed.paths = photos;
    Ok(listed)
}

/// CSV has no types, so there each kept cell is written as it was read.
fn kinds_of_kept(types: &[StoredType], output: &OutputFlags) -> Vec<ColumnKind> {
    let kind_of = |stored_as: &StoredType| match stored_as {
        _ if output.format() == OutputFormat::Csv => ColumnKind::Text,
        StoredType::Integer => ColumnKind::Integer,
        StoredType::Float => ColumnKind::Number,
        StoredType::Boolean => ColumnKind::Boolean,
        StoredType::Text => ColumnKind::Text,
    };
    types.iter().map(kind_of).collect()
}

/// In a column with a type, what is not of that type is a mark of a missing value.
fn kept_cell(values: &Values, row: usize, kind: ColumnKind) -> Cell<'_> {
    let Some(text) = values.name(row).filter(|text| !text.is_empty()) else { return Cell::Missing };
    let cell = match kind {
        ColumnKind::Integer => text.parse().ok().map(Cell::Integer),
        ColumnKind::Number => text.parse().ok().map(|number| Cell::Number(number, Digits::All)),
        ColumnKind::Boolean => text.to_lowercase().parse().ok().map(Cell::Boolean),
        _ => Some(Cell::Text(text.into())),
    };
    cell.unwrap_or(Cell::Missing)
}

fn table(arguments: &Arguments, model: &Model, policy: &Policy, data: &Path) -> Result<()> {
    let format = arguments.reading.over(Format::default());
    let table = model.open_table_with(data, &format, arguments.asking.bad_cells())?;
    warn_all(table.notes());
    let keep: Vec<_> = arguments.keep.iter().map(String::as_str).collect();
    let chunks = table.predict(policy, &keep)?;

    let rows = PredictionRows::new(model.classes(), policy.explain).with_quantiles(&arguments.quantiles);
    let types = keep.iter().map(|name| table.stored_type(name)).collect::<Result<Vec<_>, _>>()?;
    let kinds = kinds_of_kept(&types, &arguments.output);
    let columns = with_kept(rows.columns(false), &keep, &kinds);
    let mut output = arguments.output.begin(&columns, model.classes().unwrap_or_default())?;
    let mut counts = Counts::default();
    for chunk in chunks {
        let chunk = chunk?;
        let mut cells = Vec::new();
        for (index, prediction) in chunk.predictions.iter().enumerate() {
            counts.add(Some(prediction));
            cells.clear();
            cells.push(Cell::Count(counts.inputs));
            rows.add_cells(prediction, &mut cells);
            cells.extend(chunk.kept.iter().zip(&kinds).map(|(column, &kind)| kept_cell(&column.values, index, kind)));
            output.write(&cells)?;
        }
    }
    output.finish()?;
    counts.say("rows");
    Ok(())
}

/// Adds the columns that are carried over from a table. One whose name is taken gets a prefix.
fn with_kept(mut columns: Vec<Column>, kept: &[&str], kinds: &[ColumnKind]) -> Vec<Column> {
    for (&name, &kind) in kept.iter().zip(kinds) {
        let is_taken = columns.iter().any(|column| column.name == name);
        let name = if is_taken { format!("input_{name}") } else { name.into() };
        columns.push(Column { name, kind });
    }
    columns
}

#[derive(Default)]
struct Counts {
    inputs: u64,
    abstained: u64,
    unfamiliar: u64,
    with_cut_text: u64,
}

impl Counts {
    /// An unreadable photo has no prediction.
    fn add(&mut self, prediction: Option<&Prediction>) {
        self.inputs += 1;
        self.abstained += u64::from(prediction.is_none_or(|prediction| prediction.abstain.is_some()));
        self.unfamiliar += u64::from(prediction.is_none_or(Prediction::is_unfamiliar));
        self.with_cut_text += u64::from(prediction.is_some_and(|prediction| prediction.is_text_cut));
    }

    fn say(&self, things: &str) {
        let Self { inputs, abstained, unfamiliar, with_cut_text } = self;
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
