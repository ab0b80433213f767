//! Reading the columns to train on from a file, and from a validation file if there is one.

use std::path::Path;

use fseb_data::table::{Frame, Guess, Kind, Notation, Request, TableFile};

use super::columns::{InputColumn, TableColumns, TargetColumn};
use super::roles::{ColumnRoles, ColumnSurvey};
use super::settings::TableSettings;
use super::target::{TargetSurvey, sorted_classes};
use crate::error::{At, Result};
use crate::train::log::Log;
use crate::words::counted;

/// A column of the file that is an input.
struct ChosenInput {
    request: Request,
    is_date: bool,
}

pub(in crate::train) fn columns_from_file(
    path: &Path,
    target: &str,
    settings: &TableSettings,
    log: &Log,
) -> Result<TableColumns> {
    let file = TableFile::open(path, &settings.format, &[target])?;
    let target = file.find(target)?;
    describe_file(&file, log)?;
    let roles = ColumnRoles::new(target, file.names().len(), settings, log.wording, |name| Ok(file.find(name)?))?;

    let Guess { kind, unused, distinct, whole_numbers, .. } = file.guess(target);
    let survey = TargetSurvey { name: file.names()[target], kind, unused, distinct, whole_numbers };
    let target_kind = survey.kind_to_read(settings.task, log).at(path)?;
    let inputs = choose_inputs(&file, &roles, log)?;

    // The frame has the inputs, and then the target, the group and the time.
    let mut requests: Vec<_> = inputs.iter().map(|input| input.request).collect();
    requests.push(file.request(target, target_kind, Notation::default())?);
    if let Some(column) = roles.group {
        requests.push(file.request(column, Kind::Category, Notation::default())?);
    }
    if let Some(column) = roles.time {
        requests.push(file.request(column, kind_of_dates(file.guess(column)), Notation::default())?);
    }
    let mut frame = file.read_frame(&requests)?;
    // A class that only the validation file has is no class of the model.
    let classes = sorted_classes(frame.columns()[inputs.len()].values());
    let mut validation_start = None;
    if let Some(validation) = &settings.validation {
        validation_start = Some(frame.rows());
        frame.append(read_validation_file(validation, &frame, settings, log)?)?;
    }

    let lines = frame.lines().to_vec();
    let mut series = frame.into_columns();
    let time = series.pop_if(|_| roles.time.is_some());
    let group = series.pop_if(|_| roles.group.is_some());
    let columns = TableColumns {
        source: path.file_name().unwrap_or_default().to_string_lossy().into(),
        target: TargetColumn::new(&series[inputs.len()], classes),
        inputs: inputs
            .iter()
            .zip(series)
            .map(|(input, series)| InputColumn { series, is_date: input.is_date })
            .collect(),
        group,
        time,
        lines,
        validation_start,
    };
    let advice = file
        .missing_mark(target)
        .map(|mark| format!("; if {mark:?} is a value, pass {}", log.wording.with_data("not_missing", mark)));
    columns.without_unlabelled_rows(&advice.unwrap_or_default(), log)
}

fn describe_file(file: &TableFile, log: &Log) -> Result<()> {
    let rows = counted(file.rows(), "row");
    let columns = counted(file.names().len(), "column");
    log.note(format!("read {rows} of {columns} ({})", file.dialect()));
    for note in file.notes() {
        log.warn(note);
    }
    if file.rows() == 0 {
        return Err("the table has a header but no rows").at(file.path());
    }
    Ok(())
}

fn choose_inputs(file: &TableFile, roles: &ColumnRoles, log: &Log) -> Result<Vec<ChosenInput>> {
    let mut inputs = Vec::new();
    for (column, name) in file.names().into_iter().enumerate() {
        let guess = file.guess(column);
        let survey = ColumnSurvey { name, kind: guess.kind, unused: guess.unused };
        let Some(kind) = roles.input_kind(column, survey, log) else { continue };
        let kind_to_read = if kind == Kind::Date { kind_of_dates(guess) } else { kind };
        let request = file.request(column, kind_to_read, Notation::default())?;
        if kind == Kind::Category {
            file.check_categories(&request)?;
            if file.missing_mark(column) == Some("NA") {
                let exemption = log.wording.with_value("not_missing", "NA");
                log.note(format!("{name}: NA is taken for missing ({exemption} overrules this)"));
            }
        }
        inputs.push(ChosenInput { request, is_date: matches!(kind, Kind::Date | Kind::Time) });
    }
    Ok(inputs)
}

/// How a column of dates is read. Years and the like are written as numbers.
fn kind_of_dates(guess: Guess) -> Kind {
    if guess.kind == Kind::Number || guess.whole_numbers { Kind::Number } else { Kind::Date }
}

/// Reads the columns of `training` from another file, as the same kinds.
fn read_validation_file(path: &Path, training: &Frame, settings: &TableSettings, log: &Log) -> Result<Frame> {
    let names: Vec<_> = training.columns().iter().map(|series| series.name()).collect();
    let file = TableFile::open(path, &settings.format, &names)?;
    for note in file.notes() {
        log.warn(format!("{}: {note}", path.display()));
    }
    let mut requests = Vec::new();
    for series in training.columns() {
        requests.push(file.request(file.find(series.name())?, series.kind(), series.notation())?);
    }
    Ok(file.read_frame(&requests)?)
}
