//! Taking the columns to train on from an array of numbers and a list of targets.

use fseb_data::table::{Kind, Notation, Series};
use ndarray::ArrayView2;

use super::columns::{InputColumn, TableColumns, TargetColumn};
use super::settings::TableSettings;
use crate::error::{Error, Result};
use crate::train::config::TaskKind;
use crate::train::labels::MAX_CLASSES;

/// The targets of an array.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Targets<'a> {
    /// Classes, numbered from 0. Each keeps its number, even if a lower one has no rows.
    Classes(&'a [usize]),
    /// Numbers.
    Values(&'a [f64]),
}

pub(in crate::train) fn columns_from_arrays<T: Copy + Into<f64>>(
    inputs: ArrayView2<T>,
    targets: Targets,
    settings: &TableSettings,
) -> Result<TableColumns> {
    if settings.names_columns()
        || settings.concerns_files()
        || settings.context_file.is_some()
        || !settings.format.missing.is_empty()
    {
        return Err(Error::Setting("settings that name columns or files are not for arrays".into()));
    }
    let target = target_column(targets)?;
    let task = if target.classes.is_some() { TaskKind::Classify } else { TaskKind::Regress };
    if settings.task.is_some_and(|asked| asked != task) {
        return Err(Error::Setting("the config's task is not that of the targets".into()));
    }
    let rows = inputs.nrows();
    if target.truths.len() != rows {
        return Err(fseb_data::Error::Lengths { inputs: rows, targets: target.truths.len() }.into());
    }
    if let Some(row) = target.truths.iter().position(|truth| !truth.is_finite()) {
        return Err(Error::Unfit(format!("the target of row {row} is {}", target.truths[row])));
    }

    let mut columns = Vec::new();
    for (index, column) in inputs.columns().into_iter().enumerate() {
        let numbers = column.iter().map(|&value| -> f64 { value.into() });
        columns.push(InputColumn::new(Series::numbers(format!("column{}", index + 1), numbers), Kind::Number));
    }
    Ok(TableColumns {
        source: "an array".into(),
        inputs: columns,
        target,
        group: None,
        time: None,
        lines: (0..rows).collect(),
        numbers: (1..=rows).collect(),
        validation_start: None,
        outside: None,
    })
}

fn target_column(targets: Targets) -> Result<TargetColumn> {
    let (classes, truths) = match targets {
        Targets::Values(values) => (None, values.to_vec()),
        Targets::Classes(labels) => {
            let highest = labels.iter().copied().max().unwrap_or(0);
            if highest >= MAX_CLASSES {
                return Err(Error::Unfit(format!("a label is past the limit of {MAX_CLASSES} classes")));
            }
            let classes = (0..=highest).map(|class| class.to_string()).collect();
            (Some(classes), labels.iter().map(|&label| label as f64).collect())
        }
    };
    Ok(TargetColumn {
        name: "target".into(),
        notation: Notation::default(),
        classes,
        truths,
        unknown_classes: Vec::new(),
        marks: Vec::new(),
    })
}
