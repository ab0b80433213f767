//! The columns to train on, each with its role. A file, a frame and arrays are all brought into this form.

use std::collections::BTreeSet;

use fseb_data::Rows;
use fseb_error::{Error, Result};
use fseb_inputs::truths_of;
use fseb_message::{Message, message};
use fseb_message::{counted, listed};
use fseb_table::{Frame, Kind, Notation, Series, Values, category_key};
use ndarray::Array1;

use crate::log::Log;
use crate::tags::TagLabels;

/// The columns of a labelled table, each in its role.
#[derive(Debug)]
pub struct TableColumns {
    /// Where the table came from, for the title of the report.
    pub source: String,
    /// The columns of text come last.
    pub inputs: Vec<InputColumn>,
    /// The column to predict.
    pub target: TargetColumn,
    pub(crate) group: Option<Series>,
    pub(crate) time: Option<Series>,
    /// How much each row counts, if the user said so.
    pub(crate) weight: Option<Series>,
    /// The line of each row in its file. A table that was never a file has the indices of its rows.
    pub(crate) lines: Vec<usize>,
    /// The number of each row in its table, from 1, before any was left out.
    pub numbers: Vec<usize>,
    /// The first row of the validation file, which follows the training file.
    pub validation_start: Option<usize>,
    /// Rows that the model should not answer, if the user gave some. There is one column for each input.
    pub outside: Option<Frame>,
}

/// A column that is an input.
#[derive(Debug)]
pub struct InputColumn {
    /// Its name, kind and values.
    pub series: Series,
    /// Whether it is used as a date or a time. It may still hold plain numbers, such as years.
    pub is_date: bool,
    /// Whether it holds the spellings of numbers, which the target may yet show to be versions.
    pub may_be_versions: bool,
    /// Whether its kind was guessed from its cells.
    pub(crate) is_guessed: bool,
    /// Whether the time of year of its dates is no input.
    pub(crate) skips_year: bool,
}

impl InputColumn {
    pub(crate) fn new(series: Series, used_as: Kind) -> Self {
        Self {
            series,
            is_date: matches!(used_as, Kind::Date | Kind::Time),
            may_be_versions: false,
            is_guessed: false,
            skips_year: false,
        }
    }
}

/// The column to predict.
#[derive(Debug)]
pub struct TargetColumn {
    /// Its name.
    pub name: String,
    /// How it is written.
    pub notation: Notation,
    /// A regression has no classes. Among tags, each set that occurs stands as a class.
    pub classes: Option<Vec<String>>,
    /// The index of each row's class, or its value. It is NaN where a row has neither.
    pub truths: Vec<f64>,
    /// The tags of each row, if those are to be predicted.
    pub tags: Option<TagLabels>,
    /// The names in the column that are not classes.
    pub unknown_classes: Vec<String>,
    /// The numbers that were found to mark a missing target.
    pub marks: Vec<f64>,
}

impl TargetColumn {
    /// The classes are those of the first `training_rows`. One that only a validation file has is no class of the model.
    /// With `tags`, the column must be [made from them](TagLabels::to_categories).
    pub(crate) fn new(series: &Series, tags: Option<TagLabels>, training_rows: usize) -> Self {
        let classes = sorted_classes(series.values(), if tags.is_some() { series.rows() } else { training_rows });
        let mut unknown_classes = Vec::new();
        let mut truths = truths_of(series.values(), classes.as_deref().unwrap_or_default(), &mut unknown_classes);
        if let Some(classes) = &classes {
            truths.iter_mut().filter(|truth| **truth == classes.len() as f64).for_each(|truth| *truth = f64::NAN);
        }
        Self {
            name: series.name().into(),
            notation: series.notation(),
            classes,
            truths,
            tags,
            unknown_classes,
            marks: Vec::new(),
        }
    }
}

/// The classes of a target column in order: numbers by size, and then names. A column of numbers has none.
fn sorted_classes(values: &Values, rows: usize) -> Option<Vec<String>> {
    let Values::Names { names, codes } = values else { return None };
    let used: BTreeSet<_> = codes[..rows].iter().flatten().collect();
    let mut classes: Vec<_> = used.into_iter().map(|&code| names[code as usize].clone()).collect();
    let number = |name: &String| category_key(name).parse::<f64>().unwrap_or(f64::INFINITY);
    classes.sort_by_cached_key(|name| (category_key(name), name.clone()));
    classes.sort_by(|a, b| number(a).total_cmp(&number(b)));
    Some(classes)
}

impl TableColumns {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The index of the input that the user named as the time.
    pub(crate) fn time_input(&self) -> Option<usize> {
        let name = self.time.as_ref()?.name();
        self.inputs.iter().position(|input| input.is_date && input.series.name() == name)
    }

    /// Checks the weights, and leaves out the rows whose weight is 0.
    pub(crate) fn without_weightless_rows(self, log: &Log) -> Result<Self> {
        let Some(series) = &self.weight else { return Ok(self) };
        let weight = |row: usize| series.values().number(row);
        if let Some(row) = (0..self.rows()).find(|&row| !(0.0..1e100).contains(&weight(row))) {
            let (name, number) = (series.name(), self.numbers[row]);
            let found = if weight(row).is_nan() { "none".into() } else { weight(row).to_string() };
            let cause = message!["the weight {name:?} must be a number from 0 on, and row {number} has {found}"];
            return Err(Error::Unfit(cause));
        }
        let kept: Vec<_> = (0..self.rows()).filter(|&row| weight(row) > 0.0).collect();
        if kept.is_empty() {
            return Err(Error::Unfit("every weight is zero".into()));
        }
        if kept.len() < self.rows() {
            log.note(format!("left out {} with a weight of 0", counted(self.rows() - kept.len(), "row")));
        }
        let weights = Array1::from_iter(kept.iter().map(|&row| weight(row)));
        let effective_rows = weights.sum().powi(2) / weights.dot(&weights);
        if effective_rows < kept.len() as f64 / 20.0 {
            let (rows, worth) = (kept.len(), counted(effective_rows.round() as usize, "row"));
            log.warn(format!("the weights are so uneven that {rows} rows say only as much as {worth} of equal weight"));
        }
        self.select(&kept)
    }

    /// Leaves out the rows that have no target, with a warning that ends in `advice`.
    pub(crate) fn without_unlabelled_rows(self, advice: Message, log: &Log) -> Result<Self> {
        let kept: Vec<_> = (0..self.rows()).filter(|&row| self.target.truths[row].is_finite()).collect();
        if kept.len() == self.rows() {
            return Ok(self);
        }
        let mut warning = format!("left out {} without a target", counted(self.rows() - kept.len(), "row"));
        if !self.target.unknown_classes.is_empty() {
            warning += &format!(", or with a class that training lacks: {}", listed(&self.target.unknown_classes));
        }
        log.warn(message![warning, advice]);
        self.select(&kept)
    }

    /// The group of each row that has one.
    pub fn group_names(&self) -> Vec<&str> {
        self.group.iter().flat_map(|group| (0..group.rows()).filter_map(|row| group.values().name(row))).collect()
    }

    /// Keeps these rows, which are in rising order.
    pub(crate) fn select(mut self, kept: &[usize]) -> Result<Self> {
        let inputs = self.inputs.iter_mut().map(|input| &mut input.series);
        for series in inputs.chain(&mut self.group).chain(&mut self.time).chain(&mut self.weight) {
            *series = series.select(kept);
        }
        self.target.truths = self.target.truths.take_rows(kept)?;
        if let Some(tags) = &mut self.target.tags {
            tags.sets = kept.iter().map(|&row| tags.sets[row]).collect();
        }
        self.lines = self.lines.take_rows(kept)?;
        self.numbers = self.numbers.take_rows(kept)?;
        self.validation_start = self.validation_start.map(|start| kept.partition_point(|&row| row < start));
        Ok(self)
    }
}
