//! `fseb predict`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fseb::data::photo::Listing;
use fseb::data::table::Values;
use fseb::{Error, Format, Model, Policy};

use crate::flags::{Asking, Reading};
use crate::output::{Cell, Column, ColumnKind, OutputFlags};
use crate::prediction_rows::{PredictionRows, cells_without_prediction};
use crate::terminal::warn_all;

const EXAMPLES: &str = "\
Examples:
  fseb predict model new.csv --keep id > predictions.csv
  fseb predict model new.csv --coverage 0.95 --abstain-rate 0.2
  fseb predict model new.parquet --quantiles 0.1,0.5,0.9 --out predictions.parquet
  fseb predict model new-photos/";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(flatten)]
    asking: Asking,
    /// Carry this column of a table into the output, after the others; may be repeated
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,
    /// For a number, add a column for each of these quantiles, such as 0.1,0.5,0.9
    #[arg(long, value_name = "LEVELS", value_delimiter = ',', value_parser = level)]
    quantiles: Vec<f64>,
    #[command(flatten)]
    output: OutputFlags,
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
    let (photos, kept) = list_photos(arguments, model, data, &keep)?;
    let rows = PredictionRows { classes: model.classes(), quantiles: &[] };
    let columns = rows.columns(Column { name: "path".into(), kind: ColumnKind::Text }, &keep);
    let mut output = arguments.output.begin(&columns, model.classes().unwrap_or_default())?;
    for (row, photo) in model.predict_photo_files(&photos, policy)?.enumerate() {
        let (path, prediction) = photo?;
        let mut cells = vec![Cell::Text(path.to_string_lossy())];
        match prediction {
            Ok(prediction) => rows.add_cells(&prediction, &mut cells)?,
            Err(cause) => cells.extend(cells_without_prediction(format!("unreadable: {cause}"))),
        }
        cells.resize(columns.len() - kept.len(), Cell::Missing);
        cells.extend(kept.iter().map(|values| kept_cell(values, row)));
        output.write(&cells)?;
    }
    output.finish()
}

/// Lists one photo, those of a folder, or those that a table names, with the columns to `keep` of it.
fn list_photos(
    arguments: &Arguments,
    model: &Model,
    data: &Path,
    keep: &[&str],
) -> Result<(Vec<PathBuf>, Vec<Values>)> {
    let Listing { photos, strays, .. } = Listing::of(data)?;
    if photos.is_empty() && !data.is_dir() {
        let listed = model.photos_in_table(data, &arguments.reading.over(Format::default()), keep)?;
        return Ok((listed.paths, listed.kept));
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
    Ok((photos, Vec::new()))
}

fn kept_cell(values: &Values, row: usize) -> Cell<'_> {
    values.name(row).filter(|text| !text.is_empty()).map_or(Cell::Missing, |text| Cell::Text(text.into()))
}

fn table(arguments: &Arguments, model: &Model, policy: &Policy, data: &Path) -> Result<()> {
    let format = arguments.reading.over(Format::default());
    let table = model.open_table_with(data, &format, arguments.asking.bad_cells())?;
    warn_all(table.notes());
    let keep: Vec<_> = arguments.keep.iter().map(String::as_str).collect();
    let chunks = table.predict(policy, &keep)?;

    let rows = PredictionRows { classes: model.classes(), quantiles: &arguments.quantiles };
    let columns = rows.columns(Column { name: "row".into(), kind: ColumnKind::Count }, &keep);
    let mut output = arguments.output.begin(&columns, model.classes().unwrap_or_default())?;
    let mut row = 0;
    for chunk in chunks {
        let chunk = chunk?;
        let mut cells = Vec::new();
        for (index, prediction) in chunk.predictions.iter().enumerate() {
            row += 1;
            cells.clear();
            cells.push(Cell::Count(row));
            rows.add_cells(prediction, &mut cells)?;
            cells.extend(chunk.kept.iter().map(|column| kept_cell(&column.values, index)));
            output.write(&cells)?;
        }
    }
    output.finish()
}
