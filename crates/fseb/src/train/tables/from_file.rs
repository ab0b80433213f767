//! Reading the columns to train on from a file, and from the files of validation rows and of context rows.

use std::path::Path;

use fseb_data::table::{BadCells, DATE_SPELLINGS, Frame, Guess, Kind, Notation, Request, Series, TableFile, Unused};

use super::columns::{InputColumn, TableColumns, TargetColumn};
use super::roles::{ColumnRoles, ColumnSurvey, InputChoice};
use super::settings::TableSettings;
use super::spellings::{merge_spellings, without_letter_case};
use super::target::TargetSurvey;
use crate::error::{At, Result};
use crate::train::log::Log;
use crate::words::{counted, listed, utc_offset};

/// The identifiers of a longer table would take too much memory for their few lines in the report.
const MOST_IDENTIFIERS: usize = 100_000;

/// A column of the file that is an input.
struct ChosenInput {
    request: Request,
    is_date: bool,
}

pub(in crate::train) fn columns_from_file(
    file: TableFile,
    target: &str,
    settings: &TableSettings,
    log: &Log,
) -> Result<TableColumns> {
    let path = file.path();
    let target = file.find(target)?;
    describe_file(&file, log)?;
    let settings = &settings.with_names_in(|name| Ok(file.names()[file.find(name)?].to_owned()))?;
    let roles = ColumnRoles::new(target, file.names().len(), settings, log.wording, |name| Ok(file.find(name)?))?;

    let Guess { kind, unused, distinct, whole_numbers, codes, .. } = file.guess(target);
    let survey = TargetSurvey { name: file.names()[target], kind, unused, distinct, whole_numbers, codes };
    let target_kind = survey.kind_to_read(settings.task, log).at(path)?;
    let inputs = choose_inputs(&file, &roles, settings, log)?;

    // The frame has the inputs, and then the target, the group, the time and the identifier.
    let mut requests: Vec<_> = inputs.iter().map(|input| input.request).collect();
    requests.push(file.request(target, target_kind, Notation::default())?.keeping_spellings());
    if let Some(column) = roles.group {
        requests.push(file.request(column, Kind::Category, Notation::default())?);
    }
    if let Some(column) = roles.time {
        requests.push(file.request(column, kind_of_dates(file.guess(column)), in_first_zone(&file, column))?);
    }
    let is_identifier = |&column: &usize| file.guess(column).unused == Some(Unused::Identifier);
    let has_room = file.rows() <= MOST_IDENTIFIERS && settings.validation.is_none();
    let identifier = (0..file.names().len()).find(is_identifier).filter(|_| has_room);
    if let Some(column) = identifier {
        requests.push(file.request(column, Kind::Text, Notation::default())?);
    }
    let mut frame = file.read_frame(&requests)?;
    let training_rows = frame.rows();
    let read_other = |path: &Path, columns: &[Series]| read_other_file(path, columns, settings, log);
    let outside = settings.context_file.as_ref().map(|path| read_other(path, &frame.columns()[..inputs.len()]));
    let outside = outside.transpose()?;
    if let Some(validation) = &settings.validation {
        frame.append(read_other(validation, frame.columns())?)?;
    }

    let lines = frame.lines().to_vec();
    let mut series = frame.into_columns();
    let identifier = series.pop_if(|_| identifier.is_some());
    let time = series.pop_if(|_| roles.time.is_some());
    let group = series.pop_if(|_| roles.group.is_some()).map(without_letter_case);
    let mut target_series = series.remove(inputs.len());
    let with_role = |(input, series): (&ChosenInput, Series)| InputColumn { series, is_date: input.is_date };
    let mut inputs: Vec<_> = inputs.iter().zip(series).map(with_role).collect();
    merge_spellings(&mut inputs, &mut target_series, settings, log);
    let columns = TableColumns {
        source: path.file_name().unwrap_or_default().to_string_lossy().into(),
        target: TargetColumn::new(&target_series, training_rows),
        inputs,
        group,
        time,
        numbers: (1..=training_rows).chain(1..=lines.len() - training_rows).collect(),
        identifier,
        lines,
        validation_start: settings.validation.as_ref().map(|_| training_rows),
        outside,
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

fn choose_inputs(
    file: &TableFile,
    roles: &ColumnRoles,
    settings: &TableSettings,
    log: &Log,
) -> Result<Vec<ChosenInput>> {
    let names = file.names();
    let guesses: Vec<_> = (0..names.len()).map(|column| file.guess(column)).collect();
    let mut surveys = Vec::new();
    for (name, &Guess { kind, unused, sentences, .. }) in names.iter().zip(&guesses) {
        surveys.push(ColumnSurvey { name, kind, unused, sentences });
    }
    let mut inputs = Vec::new();
    let mut with_missing_mark = Vec::new();
    for InputChoice { column, kind } in roles.inputs(&surveys, log) {
        let name = names[column];
        let guess = guesses[column];
        let kind_to_read = if kind == Kind::Date { kind_of_dates(guess) } else { kind };
        let notation = if settings.ignores_time_zones { Notation::default() } else { in_first_zone(file, column) };
        let request = if kind == Kind::Date && guess.unix_times {
            file.request_known(column, kind, in_utc(settings), BadCells::Refuse)?
        } else {
            file.request(column, kind_to_read, notation)?.keeping_spellings()
        };
        if matches!(kind, Kind::Date | Kind::Time) && file.utc_offsets(column).len() > 1 {
            log.note(describe_zones(name, notation, log));
        }
        if kind == Kind::Category {
            file.check_categories(&request)?;
            if guess.unreadable_dates {
                log.warn(format!("{name}: used as categories, though it looks like dates; {DATE_SPELLINGS}"));
            } else if guess.codes {
                let numeric = log.wording.with_data("numeric", name);
                log.note(format!(
                    "{name}: its numbers are spelt like codes, so they are categories ({numeric} overrules this)"
                ));
            }
            if file.missing_mark(column) == Some("NA") {
                with_missing_mark.push(name);
            }
        }
        inputs.push(ChosenInput { request, is_date: matches!(kind, Kind::Date | Kind::Time) });
    }
    if !with_missing_mark.is_empty() {
        let names = if let [name] = with_missing_mark[..] { name.into() } else { listed(&with_missing_mark) };
        let exemption = log.wording.with_value("not_missing", "NA");
        log.note(format!("{names}: NA is taken for missing ({exemption} overrules this)"));
    }
    Ok(inputs)
}

/// The notation that converts every time of a column to the offset from UTC that comes first in it.
fn in_first_zone(file: &TableFile, column: usize) -> Notation {
    let mut notation = Notation::default();
    notation.utc_offset = file.utc_offsets(column).first().copied();
    notation
}

/// The notation of a column of Unix times.
fn in_utc(settings: &TableSettings) -> Notation {
    let mut notation = Notation::default();
    notation.utc_offset = (!settings.ignores_time_zones).then_some(0);
    notation
}

fn describe_zones(name: &str, notation: Notation, log: &Log) -> String {
    let Some(minutes) = notation.utc_offset else {
        return format!("{name}: its times have several offsets from UTC; the time on each clock is used, as asked");
    };
    let offset = utc_offset(minutes);
    let overrule = log.wording.name("ignore_time_zones");
    format!(
        "{name}: its times have several offsets from UTC; the instant is used, at {offset} ({overrule} uses the clock)"
    )
}

/// How a column of dates is read. Years and the like are written as numbers.
fn kind_of_dates(guess: Guess) -> Kind {
    if guess.kind == Kind::Number || guess.whole_numbers { Kind::Number } else { Kind::Date }
}

/// Reads these columns of the training file from another file, as the same kinds.
fn read_other_file(path: &Path, columns: &[Series], settings: &TableSettings, log: &Log) -> Result<Frame> {
    let names: Vec<_> = columns.iter().map(Series::name).collect();
    let file = TableFile::open_with_long_cells(path, &settings.format, &names)?;
    for note in file.notes() {
        log.warn(format!("{}: {note}", path.display()));
    }
    let mut requests = Vec::new();
    for series in columns {
        requests.push(file.request_known(
            file.find(series.name())?,
            series.kind(),
            series.notation(),
            BadCells::Refuse,
        )?);
    }
    Ok(file.read_frame(&requests)?)
}
