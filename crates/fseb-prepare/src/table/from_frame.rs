//! Taking the columns to train on from a frame, whose columns already have their kinds.

use std::collections::HashSet;

use fseb_error::{Error, Result};
use fseb_message::Message;
use fseb_table::{Frame, Kind, MAX_CATEGORIES, Series, Unused, Values};

use super::columns::{InputColumn, TableColumns, TargetColumn};
use super::from_file::read_context_file;
use super::roles::{ColumnRoles, ColumnSurvey, InputChoice};
use super::serial_numbers::without_serial_numbers;
use super::settings::ColumnSettings;
use super::spellings::{merge_spellings, settle_versions, without_letter_case};
use super::split::may_train;
use super::target::{TargetSurvey, or_advice_of_tags, take_tags};
use crate::log::Log;

pub(crate) fn columns_from_frame(
    frame: &Frame,
    target: &str,
    settings: &ColumnSettings,
    log: &Log,
) -> Result<TableColumns> {
    if settings.concerns_files() {
        return Err(Error::Setting("a validation file, and settings for reading files, are not for a frame".into()));
    }
    let all = frame.columns();
    let settings = &settings.with_names_in(|name| Ok(frame.column(name)?.name().to_owned()))?;
    let roles = ColumnRoles::new(frame.find(target)?, all.len(), settings, |name| Ok(frame.find(name)?))?;

    let surveys: Vec<_> = all.iter().map(survey_column).collect();
    let roles = roles.grouped_by_subject(|column| surveys[column].unused, settings);
    let target = &all[roles.target];
    let choice = survey_target(target).choose(settings.task);
    let choice = choice.map_err(|cause| Error::Unfit(or_advice_of_tags(cause, target.name(), target.values())))?;
    let mut target = target.as_kind(choice.kind)?.into_owned();
    if choice.kind == Kind::Number {
        target = without_marks(target, settings)?;
    }
    let tags = take_tags(&mut target, frame.rows(), settings, log)?;
    let mut inputs = Vec::new();
    for InputChoice { column, kind, is_declared } in roles.inputs(&surveys, log) {
        let may_be_versions =
            all[column].guess().is_some_and(|guess| guess.may_be_versions && guess.kind == Kind::Number);
        let series = without_marks(input_column(&all[column], kind)?.series, settings)?;
        let is_guessed = all[column].guess().is_some() && !is_declared;
        inputs.push(InputColumn {
            may_be_versions: may_be_versions && !is_declared,
            is_guessed,
            ..InputColumn::new(series, kind)
        });
    }
    let time = roles.time.map(|column| input_column(&all[column], Kind::Date)).transpose()?.map(|input| input.series);
    let weight = roles.weight.map(|column| all[column].as_kind(Kind::Number)).transpose()?;
    let may_train = may_train(frame.rows(), frame.rows(), time.as_ref(), &inputs);
    settle_versions(&mut inputs, &target, &may_train, settings, log)?;
    let mut target = choice.settle(target, &inputs, log);
    merge_spellings(&mut inputs, &mut target, &may_train, settings, log);
    let group = roles.group.map(|column| without_letter_case(all[column].to_categories()));
    let target = TargetColumn::new(&target, tags, frame.rows());
    without_serial_numbers(&mut inputs, &target, frame.rows(), log);
    let columns = TableColumns {
        source: "a frame".into(),
        outside: read_context_file(&inputs, settings, log)?,
        inputs,
        target,
        weight: weight.map(|series| series.into_owned()),
        group,
        time,
        lines: frame.lines().to_vec(),
        numbers: (1..=frame.rows()).collect(),
        validation_start: None,
    };
    columns.without_unlabelled_rows(Message::default(), log)
}

/// Makes missing values of the marks that the user declared.
fn without_marks(series: Series, settings: &ColumnSettings) -> Result<Series> {
    if settings.format.missing.is_empty() {
        return Ok(series);
    }
    Ok(series.parsed(series.kind(), series.notation(), &settings.format)?)
}

fn input_column(series: &Series, kind: Kind) -> Result<InputColumn> {
    let is_date = matches!(kind, Kind::Date | Kind::Time);
    // Numbers such as years stay numbers when they are used as dates.
    let keeps_its_kind = is_date && matches!(series.values(), Values::Numbers(_));
    let series = if keeps_its_kind { series.clone() } else { series.as_kind(kind)?.into_owned() };
    if kind == Kind::Category && count_distinct(&series) > MAX_CATEGORIES {
        let cause = format!("the column {:?} has more than the limit of {MAX_CATEGORIES} categories", series.name());
        return Err(Error::Unfit(Message::from(cause).with_help("merge the rare ones, or leave the column out")));
    }
    Ok(InputColumn::new(series, kind))
}

/// A column whose kind was guessed is treated as that of a file is.
fn survey_column(series: &Series) -> ColumnSurvey<'_> {
    let (unused, sentences) = match series.guess() {
        Some(guess) => (guess.unused, guess.sentences),
        None => (why_unused(series), series.kind() == Kind::Text),
    };
    ColumnSurvey { name: series.name(), kind: series.kind(), unused, sentences }
}

fn survey_target(series: &Series) -> TargetSurvey<'_> {
    let whole_numbers = match series.values() {
        Values::Numbers(numbers) => numbers.iter().all(|number| number.is_nan() || number.fract() == 0.0),
        Values::Names { .. } => false,
    };
    let distinct = count_distinct(series);
    TargetSurvey {
        name: series.name(),
        kind: series.kind(),
        unused: why_unused(series),
        distinct,
        whole_numbers,
        codes: false,
    }
}

/// A program chose the columns of a frame, so only an empty one is of no use. Text is treated as in a file, since it
/// needs an encoder.
fn why_unused(series: &Series) -> Option<Unused> {
    if count_distinct(series) == 0 {
        Some(Unused::Empty)
    } else if series.kind() == Kind::Text {
        Some(Unused::FreeText)
    } else {
        None
    }
}

/// Counts the distinct values of a column, up to one more than [`MAX_CATEGORIES`].
fn count_distinct(series: &Series) -> usize {
    let mut seen = HashSet::new();
    for key in (0..series.rows()).filter_map(|row| series.values().key(row)) {
        if seen.insert(key) && seen.len() > MAX_CATEGORIES {
            break;
        }
    }
    seen.len()
}
