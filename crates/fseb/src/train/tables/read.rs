//! From a file or an array to the columns to train on.

use std::path::Path;

use fseb_data::Rows;
use fseb_data::table::{Guess, Kind, Notation, TableFile, Unused, Values};

use super::target::{self, MAX_CLASSES};
use super::{Data, Input};
use crate::error::{At, counted, listed};
use crate::tables::truths_of;
use crate::train::session::Session;
use crate::train::{Config, Targets, TaskKind};
use crate::{Error, Result};

pub(in crate::train) fn read(session: &Session, path: &Path, target: &str) -> Result<Data> {
    let config = &session.config;
    let file = TableFile::open(path, &config.format, &[target])?;
    let target = file.find(target)?;
    session.note(format!(
        "read {} of {} ({})",
        counted(file.rows(), "row"),
        counted(file.names().len(), "column"),
        file.dialect()
    ));
    file.notes().iter().for_each(|note| session.warn(note));
    if file.rows() == 0 {
        return Err("the table has a header but no rows").at(path);
    }
    let [group, time] = [&config.group, &config.time].map(|name| name.as_ref().map(|name| file.find(name)).transpose());
    let (group, time) = (group?, time?);
    if [group, time].contains(&Some(target)) {
        return Err(Error::Setting("the target cannot also be the column of --group or --time".into()));
    }

    let target_kind = target::kind(session, &file, target)?;
    let mut inputs = choose(session, &file, [Some(target), group, time])?;
    // The inputs, and then the target, the group and the time.
    let mut wanted: Vec<_> = inputs.iter().map(|(column, input)| (*column, input.kind)).collect();
    wanted.extend(
        [
            Some((target, target_kind)),
            group.map(|column| (column, Kind::Category)),
            time.map(|column| (column, date_kind(file.guess(column)))),
        ]
        .into_iter()
        .flatten(),
    );
    let requests = wanted
        .iter()
        .map(|&(column, kind)| file.request(column, kind, Notation::default()))
        .collect::<Result<Vec<_>, _>>()?;
    for ((_, input), request) in inputs.iter_mut().zip(&requests) {
        input.notation = request.notation();
        if input.kind == Kind::Category {
            file.check_categories(request)?;
        }
    }
    let (mut table, notation) = (file.read_all(&requests)?, requests[inputs.len()].notation());
    let classes = target::classes(&table.columns[inputs.len()].values);

    let held_from = config.validation.as_ref().map(|_| table.lines.len());
    if let Some(path) = &config.validation {
        let names = Vec::from_iter(table.columns.iter().map(|column| column.name.as_str()));
        let other = TableFile::open(path, &config.format, &names)?;
        other.notes().iter().for_each(|note| session.warn(format!("{}: {note}", path.display())));
        let again = names
            .iter()
            .zip(&wanted)
            .zip(&requests)
            .map(|((name, &(_, kind)), first)| other.request(other.find(name)?, kind, first.notation()));
        let more = other.read_all(&again.collect::<Result<Vec<_>, _>>()?)?;
        table.lines.extend(more.lines);
        table.columns.iter_mut().zip(more.columns).for_each(|(column, more)| append(&mut column.values, more.values));
    }

    let mut columns = table.columns.into_iter().map(|column| column.values);
    let inputs = inputs.into_iter().zip(&mut columns).map(|((_, input), values)| Input { values, ..input }).collect();
    let mut unknown = Vec::new();
    let truths = columns
        .next()
        .map(|values| truths_of(&values, classes.as_deref().unwrap_or_default(), &mut unknown))
        .unwrap_or_default();
    let (group, time) = (group.and_then(|_| columns.next()), time.and_then(|_| columns.next()));
    let name = file.names()[target].to_owned();
    let without = truths.iter().filter(|truth| !truth.is_finite()).count();
    if without > 0 {
        let mark =
            file.missing_mark(target).map(|mark| format!("; if {mark:?} is a value, pass --not-missing {mark:?}"));
        let strangers =
            (!unknown.is_empty()).then(|| format!(", or with a class that training lacks: {}", listed(&unknown)));
        session.warn(format!(
            "left out {} without a target{}{}",
            counted(without, "row"),
            strangers.unwrap_or_default(),
            mark.unwrap_or_default()
        ));
    }
    let source = path.file_name().unwrap_or_default().to_string_lossy().into();
    let data =
        Data { source, target: (name, notation), classes, truths, inputs, lines: table.lines, group, time, held_from };
    data.labelled()
}

/// The columns that are inputs, still without their values.
fn choose(
    session: &Session,
    file: &TableFile,
    [target, group, time]: [Option<usize>; 3],
) -> Result<Vec<(usize, Input)>> {
    let Config { ignore, numeric, categorical, date, .. } = &session.config;
    let mut declared = vec![None; file.names().len()];
    for (names, kind) in
        [(ignore, None), (numeric, Some(Kind::Number)), (categorical, Some(Kind::Category)), (date, Some(Kind::Date))]
    {
        for name in names {
            let column = file.find(name)?;
            if Some(column) == target || declared[column].replace(kind).is_some_and(|other| other != kind) {
                return Err(Error::Setting(format!(
                    "the column {name:?} is given two roles\n  help: for the target, use --task"
                )));
            }
        }
    }
    let mut inputs = Vec::new();
    for (column, name) in file.names().into_iter().enumerate().filter(|&(column, _)| Some(column) != target) {
        let guess = file.guess(column);
        let kind = match (declared[column], guess.unused) {
            (Some(None), _) => Err("as asked".to_owned()),
            (Some(Some(kind)), _) => Ok(kind),
            _ if Some(column) == group => Err("as it groups the rows".to_owned()),
            (_, Some(unused)) => Err(format!("as {unused}")),
            _ if Some(column) == time => Ok(Kind::Date),
            _ => Ok(guess.kind),
        };
        match kind {
            Err(why) if guess.unused == Some(Unused::NumbersWithText) && declared[column].is_none() => {
                session.warn(format!("{name}: left out, {why}"));
            }
            Err(why) => session.note(format!("{name}: left out, {why}")),
            Ok(kind) => {
                if kind == Kind::Category && file.missing_mark(column) == Some("NA") {
                    session.note(format!("{name}: NA is taken for missing (--not-missing NA overrules this)"));
                }
                let is_moment = matches!(kind, Kind::Date | Kind::Time);
                let kind = if kind == Kind::Date { date_kind(guess) } else { kind };
                inputs.push((
                    column,
                    Input {
                        name: name.into(),
                        kind,
                        is_moment,
                        notation: <_>::default(),
                        values: Values::Numbers(Vec::new()),
                    },
                ));
            }
        }
    }
    Ok(inputs)
}

/// How a column of dates is read: years and the like are written as numbers.
fn date_kind(guess: Guess) -> Kind {
    if guess.kind == Kind::Number || guess.whole_numbers { Kind::Number } else { Kind::Date }
}

/// Adds the rows of another file.
fn append(values: &mut Values, more: Values) {
    match (values, more) {
        (Values::Numbers(numbers), Values::Numbers(more)) => numbers.extend(more),
        (Values::Names { names, codes }, Values::Names { names: more_names, codes: more_codes }) => {
            let known: std::collections::HashMap<_, _> =
                names.iter().map(|name| fseb_data::table::category_key(name)).zip(0..).collect();
            let place = |name: String| {
                known.get(&fseb_data::table::category_key(&name)).copied().unwrap_or_else(|| {
                    names.push(name);
                    names.len() as u32 - 1
                })
            };
            let places: Vec<_> = more_names.into_iter().map(place).collect();
            codes.extend(more_codes.into_iter().map(|code| code.map(|code| places[code as usize])));
        }
        _ => {}
    }
}

pub(in crate::train) fn from_arrays(
    session: &Session,
    columns: Vec<Values>,
    rows: usize,
    targets: Targets,
) -> Result<Data> {
    let Config { task, validation, group, time, ignore, numeric, categorical, date, format, .. } = &session.config;
    let names =
        [ignore, numeric, categorical, date].iter().any(|names| !names.is_empty()) || group.is_some() || time.is_some();
    if names || validation.is_some() || *format != <_>::default() {
        return Err(Error::Setting("settings that name columns or files are not for arrays".into()));
    }
    let (classes, truths, kind): (_, Vec<_>, _) = match targets {
        Targets::Classes(labels) if labels.iter().any(|&label| label >= MAX_CLASSES) => {
            return Err(Error::Unfit(format!("a label is past the limit of {MAX_CLASSES} classes")));
        }
        Targets::Classes(labels) => {
            let names = (0..=labels.iter().copied().max().unwrap_or(0)).map(|class| class.to_string());
            (Some(names.collect()), labels.iter().map(|&label| label as f64).collect(), TaskKind::Classify)
        }
        Targets::Values(values) => (None, values.to_vec(), TaskKind::Regress),
    };
    if task.is_some_and(|task| task != kind) {
        return Err(Error::Setting("the config's task is not that of the targets".into()));
    } else if truths.len() != rows {
        return Err(fseb_data::Error::Lengths { inputs: rows, targets: truths.len() }.into());
    } else if let Some(row) = truths.iter().position(|truth| !truth.is_finite()) {
        return Err(Error::Unfit(format!("the target of row {row} is {}", truths[row])));
    }
    let input = |(values, index)| Input {
        name: format!("column{index}"),
        kind: Kind::Number,
        is_moment: false,
        notation: <_>::default(),
        values,
    };
    let (inputs, lines) = (columns.into_iter().zip(1_usize..).map(input).collect(), (0..rows).collect());
    let (source, target) = ("an array".into(), ("target".into(), Notation::default()));
    Ok(Data { source, target, classes, truths, inputs, lines, group: None, time: None, held_from: None })
}

impl Data {
    /// Without the rows that have no target.
    fn labelled(mut self) -> Result<Self> {
        let rows = Vec::from_iter((0..self.truths.len()).filter(|&row| self.truths[row].is_finite()));
        if rows.len() == self.truths.len() {
            return Ok(self);
        }
        for values in self.inputs.iter_mut().map(|input| &mut input.values).chain(&mut self.group).chain(&mut self.time)
        {
            match values {
                Values::Numbers(numbers) => *numbers = numbers.take_rows(&rows)?,
                Values::Names { codes, .. } => *codes = codes.take_rows(&rows)?,
            }
        }
        let held_from = self.held_from.map(|first| rows.partition_point(|&row| row < first));
        Ok(Self { truths: self.truths.take_rows(&rows)?, lines: self.lines.take_rows(&rows)?, held_from, ..self })
    }
}
