//! `fseb audit`.

use std::path::PathBuf;

use anyhow::Result;
use fseb::rows::{Cell, Column, ColumnKind, Digits};
use fseb::{Example, Model};

use crate::output::OutputFlags;
use crate::terminal::say;

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  fseb audit model | head -20")]
pub(crate) struct Arguments {
    /// The model's folder
    model: PathBuf,
    #[command(flatten)]
    output: OutputFlags,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    arguments.output.check()?;
    let model = Model::load(&arguments.model)?;
    let suspects = model.audit()?;
    let source = match model.validation_file() {
        _ if model.takes_photos() => ("path", ColumnKind::Text),
        Some(_) => ("validation_row", ColumnKind::Count),
        None => ("row", ColumnKind::Count),
    };
    let of_target = if model.classes().or(model.tags()).is_some() { ColumnKind::Text } else { ColumnKind::Number };
    let mut columns = vec![source, ("label", of_target), ("prediction", of_target), ("suspicion", ColumnKind::Number)];
    columns.extend(model.tags().map(|_| ("tag", ColumnKind::Text)));
    let columns: Vec<_> = columns.into_iter().map(|(name, kind)| Column { name: name.into(), kind }).collect();
    let mut output = arguments.output.begin(&columns, &[])?;
    let target = |value: f64, digits| match model.classes() {
        Some(classes) => Cell::Text(classes[value as usize].as_str().into()),
        None => Cell::Number(value, digits),
    };
    // A prediction is written down to a thousandth of the usual error.
    let decimals = (3.0 - model.summary().scores.rmse.unwrap_or(1.0).log10().floor()).clamp(0.0, 20.0) as usize;
    for suspect in &suspects {
        let source = match &suspect.example {
            &Example::Row(row) => Cell::Count(row as u64),
            Example::Photo(path) => Cell::Text(path.into()),
        };
        let suspicion = Cell::Number(suspect.suspicion, Digits::Decimals(6));
        if let Some(tags) = &suspect.tags {
            let [label, prediction, tag] =
                [&tags.label, &tags.prediction, &tags.tag].map(|text| Cell::Text(text.into()));
            output.write(&[source, label, prediction, suspicion, tag])?;
            continue;
        }
        let label = target(suspect.label, Digits::All);
        let prediction = target(suspect.prediction, Digits::Decimals(decimals));
        output.write(&[source, label, prediction, suspicion])?;
    }
    output.finish()?;
    let origin = model.validation_file().map(|name| format!(", which are those of {name}")).unwrap_or_default();
    say("", &format!("ranked the {} examples that training held out{origin}", suspects.len()));
    Ok(())
}
