//! The columns to train on, each with its role. A file, a frame and arrays are all brought into this form.

use std::collections::BTreeSet;

use fseb_data::Rows;
use fseb_data::table::{Frame, Kind, Notation, Series, Values, category_key};

use crate::error::Result;
use crate::inputs::table::truths::truths_of;
use crate::train::log::Log;
use crate::words::{counted, listed};

pub(in crate::train) struct TableColumns {
    /// Where the table came from, for the title of the report.
    pub(super) source: String,
    /// The columns of text come last.
    pub(super) inputs: Vec<InputColumn>,
    pub(super) target: TargetColumn,
    pub(super) group: Option<Series>,
    pub(super) time: Option<Series>,
    /// The line of each row in its file. A table that was never a file has the indices of its rows.
    pub(super) lines: Vec<usize>,
    /// The number of each row in its table, from 1, before any was left out.
    pub(super) numbers: Vec<usize>,
    /// The first row of the validation file, which follows the training file.
    pub(super) validation_start: Option<usize>,
    /// Rows that the model should not answer, if the user gave some. There is one column for each input.
    pub(super) outside: Option<Frame>,
}

pub(super) struct InputColumn {
    pub series: Series,
    /// Whether it is used as a date or a time. It may still hold plain numbers, such as years.
    pub is_date: bool,
    /// Whether it holds the spellings of numbers, which the target may yet show to be versions.
    pub may_be_versions: bool,
}

impl InputColumn {
    pub(super) fn new(series: Series, used_as: Kind) -> Self {
        Self { series, is_date: matches!(used_as, Kind::Date | Kind::Time), may_be_versions: false }
    }
}

pub(super) struct TargetColumn {
    pub name: String,
    pub notation: Notation,
    /// A regression has no classes.
    pub classes: Option<Vec<String>>,
    /// The index of each row's class, or its value. It is NaN where a row has neither.
    pub truths: Vec<f64>,
    /// The names in the column that are not classes.
    pub unknown_classes: Vec<String>,
    /// The numbers that were found to mark a missing target.
    pub marks: Vec<f64>,
}

impl TargetColumn {
    /// The classes are those of the first `training_rows`. One that only a validation file has is no class of the model.
    pub(super) fn new(series: &Series, training_rows: usize) -> Self {
        let classes = sorted_classes(series.values(), training_rows);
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
    pub(super) fn rows(&self) -> usize {
        self.lines.len()
    }

    /// Leaves out the rows that have no target, with a warning that ends in `advice`.
    pub(super) fn without_unlabelled_rows(self, advice: &str, log: &Log) -> Result<Self> {
        let kept: Vec<_> = (0..self.rows()).filter(|&row| self.target.truths[row].is_finite()).collect();
        if kept.len() == self.rows() {
            return Ok(self);
        }
        let mut warning = format!("left out {} without a target", counted(self.rows() - kept.len(), "row"));
        if !self.target.unknown_classes.is_empty() {
            warning += &format!(", or with a class that training lacks: {}", listed(&self.target.unknown_classes));
        }
        log.warn(warning + advice);
        self.select(&kept)
    }

    /// Keeps these rows, which are in rising order.
    pub(super) fn select(mut self, kept: &[usize]) -> Result<Self> {
        let inputs = self.inputs.iter_mut().map(|input| &mut input.series);
        for series in inputs.chain(&mut self.group).chain(&mut self.time) {
            *series = series.select(kept);
        }
        self.target.truths = self.target.truths.take_rows(kept)?;
        self.lines = self.lines.take_rows(kept)?;
        self.numbers = self.numbers.take_rows(kept)?;
        self.validation_start = self.validation_start.map(|start| kept.partition_point(|&row| row < start));
        Ok(self)
    }
}
