//! Reading the columns to train on from a file, and from the files of validation rows and of context rows.

use std::path::Path;

use fseb_error::{At, Result};
use fseb_inputs::read_tags;
use fseb_message::{Message, counted, listed, message};
use fseb_table::{BadCells, DATE_SPELLINGS, Frame, Guess, Kind, Notation, Request, Series, TableFile, show_utc_offset};

use super::columns::{InputColumn, TableColumns, TargetColumn};
use super::roles::{ColumnRoles, ColumnSurvey, InputChoice};
use super::serial_numbers::without_serial_numbers;
use super::settings::{ColumnSettings, TaskKind};
use super::spellings::{merge_spellings, settle_versions, without_letter_case};
use super::split::may_train;
use super::target::{TargetSurvey, or_advice_of_tags, take_tags};
use crate::log::Log;

/// A column of the file that is an input.
struct ChosenInput {
    request: Request,
    used_as: Kind,
    may_be_versions: bool,
    is_guessed: bool,
}

pub(crate) fn columns_from_file(
    file: TableFile,
    target: &str,
    settings: &ColumnSettings,
    log: &Log,
) -> Result<TableColumns> {
    let path = file.path();
    let target = file.find(target)?;
    describe_file(&file, log)?;
    let settings = &settings.with_names_in(|name| Ok(file.names()[file.find(name)?].to_owned()))?;
    let roles = ColumnRoles::new(target, file.names().len(), settings, |name| Ok(file.find(name)?))?;
    let roles = roles.grouped_by_subject(|column| file.guess(column).unused, settings);

    let Guess { kind, unused, distinct, whole_numbers, codes, .. } = file.guess(target);
    let survey = TargetSurvey { name: file.names()[target], kind, unused, distinct, whole_numbers, codes };
    let choice = match survey.choose(settings.task) {
        Ok(choice) => choice,
        Err(cause) => return Err(or_advice_of_tags(cause, survey.name, &read_tags(&file, target)?)).at(path),
    };
    let inputs = choose_inputs(&file, &roles, settings, log)?;

    // The frame has the inputs, and then the target, the group, the time and the weight.
    let mut requests: Vec<_> = inputs.iter().map(|input| input.request).collect();
    requests.push(file.request(target, choice.kind, Notation::default())?.keeping_spellings());
    if let Some(column) = roles.group {
        requests.push(file.request(column, Kind::Category, Notation::default())?);
    }
    if let Some(column) = roles.time {
        requests.push(request_dates(&file, column, in_first_zone(&file, column), settings)?);
    }
    if let Some(column) = roles.weight {
        requests.push(file.request(column, Kind::Number, Notation::default())?);
    }
    let mut frame = file.read_frame(&requests)?;
    let training_rows = frame.rows();
    if let Some(validation) = &settings.validation {
        let columns = Vec::from_iter(frame.columns());
        frame.append(read_other_file(validation, &columns, Some(survey.name), settings, log)?)?;
    }

    let lines = frame.lines().to_vec();
    let mut series = frame.into_columns();
    let weight = series.pop_if(|_| roles.weight.is_some());
    let time = series.pop_if(|_| roles.time.is_some());
    let group = series.pop_if(|_| roles.group.is_some()).map(without_letter_case);
    let mut target_series = series.remove(inputs.len());
    let tags = take_tags(&mut target_series, training_rows, settings, log)?;
    if let Some(mark) = file.missing_mark(target).filter(|_| tags.is_some()) {
        let exemption = Message::setting_with_data("not_missing", mark);
        log.warn(message![
            "a target of {mark:?} is taken for an example without tags; if it is a tag, pass ",
            exemption
        ]);
    }
    let with_role = |(input, series): (&ChosenInput, Series)| InputColumn {
        may_be_versions: input.may_be_versions,
        is_guessed: input.is_guessed,
        ..InputColumn::new(series, input.used_as)
    };
    let mut inputs: Vec<_> = inputs.iter().zip(series).map(with_role).collect();
    let may_train = may_train(lines.len(), training_rows, time.as_ref(), &inputs);
    settle_versions(&mut inputs, &target_series, &may_train, settings, log)?;
    let mut target_series = choice.settle(target_series, &inputs, log);
    merge_spellings(&mut inputs, &mut target_series, &may_train, settings, log);
    let target_column = TargetColumn::new(&target_series, tags, training_rows);
    without_serial_numbers(&mut inputs, &target_column, training_rows, log);
    let outside = read_context_file(&inputs, settings, log)?;
    let columns = TableColumns {
        source: path.file_name().unwrap_or_default().to_string_lossy().into(),
        target: target_column,
        weight,
        inputs,
        group,
        time,
        numbers: (1..=training_rows).chain(1..=lines.len() - training_rows).collect(),
        lines,
        validation_start: settings.validation.as_ref().map(|_| training_rows),
        outside,
    };
    let advice = file
        .missing_mark(target)
        .map(|mark| message!["; if {mark:?} is a value, pass ", Message::setting_with_data("not_missing", mark)]);
    columns.without_unlabelled_rows(advice.unwrap_or_default(), log)
}

fn describe_file(file: &TableFile, log: &Log) -> Result<()> {
    let rows = counted(file.rows(), "row");
    let columns = counted(file.names().len(), "column");
    log.note(format!("read {rows} of {columns} ({})", file.dialect()));
    log.warn_of_reading(file, false);
    if file.rows() == 0 {
        return Err("the table has a header but no rows").at(file.path());
    }
    Ok(())
}

fn choose_inputs(
    file: &TableFile,
    roles: &ColumnRoles,
    settings: &ColumnSettings,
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
    for InputChoice { column, kind, is_declared } in roles.inputs(&surveys, log) {
        let name = names[column];
        let guess = guesses[column];
        let may_be_versions = guess.may_be_versions && kind == Kind::Number && !is_declared;
        let notation = if settings.ignores_time_zones { Notation::default() } else { in_first_zone(file, column) };
        let request = match kind {
            Kind::Date => request_dates(file, column, notation, settings)?,
            _ if may_be_versions => file.request(column, Kind::Category, notation)?.keeping_spellings(),
            _ => file.request(column, kind, notation)?.keeping_spellings(),
        };
        if matches!(kind, Kind::Date | Kind::Time) && file.utc_offsets(column).len() > 1 {
            log.note(describe_zones(name, notation));
        }
        if kind == Kind::Category {
            file.check_categories(&request)?;
            if guess.unreadable_dates {
                log.warn(format!("{name}: used as categories, though it looks like dates; {DATE_SPELLINGS}"));
            } else if guess.codes {
                let numeric = Message::setting_with_data("numeric", name);
                log.note(message![
                    "{name}: its numbers are spelt like codes, so they are categories (",
                    numeric,
                    " overrules this)"
                ]);
            }
            if file.missing_mark(column) == Some("NA") {
                with_missing_mark.push(name);
            }
        }
        inputs.push(ChosenInput { request, used_as: kind, may_be_versions, is_guessed: !is_declared });
    }
    if !with_missing_mark.is_empty() {
        let names = if let [name] = with_missing_mark[..] { name.into() } else { listed(&with_missing_mark) };
        let exemption = Message::setting_with_value("not_missing", "NA");
        log.note(message!["{names}: NA is taken for missing (", exemption, " overrules this)"]);
    }
    Ok(inputs)
}

/// The notation that converts every time of a column to the offset from UTC that comes first in it.
fn in_first_zone(file: &TableFile, column: usize) -> Notation {
    let mut notation = Notation::default();
    notation.utc_offset = file.utc_offsets(column).first().copied();
    notation
}

/// Requests a column that is used as dates. Years and the like stay numbers.
fn request_dates(
    file: &TableFile,
    column: usize,
    mut notation: Notation,
    settings: &ColumnSettings,
) -> Result<Request> {
    let guess = file.guess(column);
    if guess.unix_times || guess.whole_numbers && guess.kind == Kind::Date {
        notation.utc_offset = (guess.unix_times && !settings.ignores_time_zones).then_some(0);
        return Ok(file.request_known(column, Kind::Date, notation, BadCells::Refuse)?);
    }
    let kind = if guess.kind == Kind::Number || guess.whole_numbers { Kind::Number } else { Kind::Date };
    Ok(file.request(column, kind, notation)?.keeping_spellings())
}

fn describe_zones(name: &str, notation: Notation) -> Message {
    let Some(minutes) = notation.utc_offset else {
        return format!("{name}: its times have several offsets from UTC; the time on each clock is used, as asked")
            .into();
    };
    let offset = show_utc_offset(minutes);
    let overrule = Message::setting("ignore_time_zones");
    message![
        "{name}: its times have several offsets from UTC; the instant is used, at {offset} (",
        overrule,
        " uses the clock)"
    ]
}

/// Reads the rows that the model should not answer, if the user gave a file of them.
pub(crate) fn read_context_file(inputs: &[InputColumn], settings: &ColumnSettings, log: &Log) -> Result<Option<Frame>> {
    let columns: Vec<_> = inputs.iter().map(|input| &input.series).collect();
    settings.context_file.as_ref().map(|path| read_other_file(path, &columns, None, settings, log)).transpose()
}

/// Reads these columns of the training file from another file, as the same kinds. Its `target` may hold lists.
fn read_other_file(
    path: &Path,
    columns: &[&Series],
    target: Option<&str>,
    settings: &ColumnSettings,
    log: &Log,
) -> Result<Frame> {
    let names: Vec<_> = columns.iter().map(|series| series.name()).collect();
    let file = TableFile::open_with_lists(path, &settings.format, &names, target)?;
    log.warn_of_reading(&file, true);
    let mut requests = Vec::new();
    for series in columns {
        let request =
            file.request_known(file.find(series.name())?, series.kind(), series.notation(), BadCells::Refuse)?;
        let holds_tags = settings.task == Some(TaskKind::Tags) && target == Some(series.name());
        requests.push(if holds_tags { request.keeping_spellings() } else { request });
    }
    for assumption in requests.iter().filter_map(|request| file.assumption(request)) {
        log.warn_of_file(path, |file| format!("{file}: {assumption}"));
    }
    Ok(file.read_frame(&requests)?)
}
