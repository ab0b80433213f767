//! The held-out predictions of a model that fseb did not train, with their labels.

use fseb_data::Seed;
use fseb_decide::{AnyTask, Classes, Numbers, Target};
use fseb_error::{Error, Result};
use fseb_inputs::{Feature, Given, Misprediction, Schema, class_of_label};
use fseb_message::{counted, listed, message};
use fseb_table::{CategoryIndex, Frame, Kind, Notation, Series, TableFile, Values};
use ndarray::Array2;

use super::columns::InputColumn;
use super::describe::describe_columns;
use super::settings::ColumnSettings;
use super::spellings::without_letter_case;
use crate::labels::{Labels, MAX_CLASSES, warn_of_rare_classes};
use crate::log::Log;
use crate::row_groups::{RowGroups, count_groups};
use crate::splits::{MIN_EXAMPLES, SplitPlan, deciles};

/// A table of predictions that has been read and checked. Each list has an entry for each row that is used.
#[derive(Debug)]
pub struct GivenPredictions {
    /// What its columns hold.
    pub form: Given,
    /// Those columns.
    pub columns: Vec<Series>,
    /// The probability of each class, or the one number.
    pub predictions: Array2<f64>,
    /// The number of each row in its table, from 1.
    pub numbers: Vec<usize>,
    label: Series,
    classes: Vec<String>,
    truths: Vec<f64>,
    group: Option<Series>,
    weights: Vec<f64>,
}

/// The form of the predictions among these names, and the index and the class of each of their columns.
fn find_columns<'a>(names: &[&'a str]) -> Result<(Given, Vec<(usize, &'a str)>)> {
    let is_enough =
        |(form, columns): &(Given, Vec<_>)| *form == Given::Number || (2..=MAX_CLASSES).contains(&columns.len());
    Given::find(names).filter(is_enough).ok_or_else(|| {
        let cause = message![
            "there must be a column p_<class>, or logit_<class>, for each of 2 to {MAX_CLASSES} classes; or for a number, a \
             column prediction"
        ];
        Error::Unfit(cause.with_help(message!["the table has ", listed(names)]))
    })
}

impl GivenPredictions {
    /// Reads a file, whose column `target` has the labels. Of the settings, only the group and the weight are read.
    pub fn from_file(file: &TableFile, target: &str, settings: &ColumnSettings, log: &Log) -> Result<Self> {
        log.warn_of_reading(file, false);
        let (form, columns) = find_columns(&file.names())?;
        let mut wanted: Vec<_> = columns.iter().map(|&(column, _)| (column, Kind::Number)).collect();
        let label_kind = if form == Given::Number { Kind::Number } else { Kind::Text };
        for (name, kind) in [
            (Some(target), label_kind),
            (settings.group.as_deref(), Kind::Text),
            (settings.weight.as_deref(), Kind::Number),
        ] {
            wanted.extend(name.map(|name| file.find(name)).transpose()?.map(|column| (column, kind)));
        }
        let requests = wanted.into_iter().map(|(column, kind)| file.request(column, kind, Notation::default()));
        Self::from_frame(&file.read_frame(&requests.collect::<Result<Vec<_>, _>>()?)?, target, settings, log)
    }

    /// Takes a frame in the same way.
    pub fn from_frame(frame: &Frame, target: &str, settings: &ColumnSettings, log: &Log) -> Result<Self> {
        let (form, found) = find_columns(&Vec::from_iter(frame.columns().iter().map(Series::name)))?;
        let classes: Vec<_> =
            found.iter().filter(|_| form != Given::Number).map(|(_, class)| (*class).to_owned()).collect();
        let label = frame.column(target)?;
        let truths = match form {
            Given::Number => Vec::from_iter(numbers_of(label)?),
            _ => classes_of(&label.to_categories(), &classes, frame.lines())?,
        };
        let weights = settings.weight.as_deref().map(|name| numbers_of(frame.column(name)?)).transpose()?;
        let weights = weights.unwrap_or_else(|| vec![1.0; frame.rows()]);
        if let Some(row) = weights.iter().position(|weight| !(0.0..1e100).contains(weight)) {
            return Err(Error::Unfit(
                format!("line {}: the weight must be a number from 0 on", frame.lines()[row]).into(),
            ));
        }

        let kept: Vec<_> = (0..frame.rows()).filter(|&row| truths[row].is_finite() && weights[row] > 0.0).collect();
        if kept.len() < frame.rows() {
            log.warn(format!("left out {} without a label or a weight", counted(frame.rows() - kept.len(), "row")));
        }
        if kept.len() < MIN_EXAMPLES {
            let cause =
                format!("calibrating needs at least {MIN_EXAMPLES} rows with a label, and there are {}", kept.len());
            return Err(Error::Unfit(cause.into()));
        }
        let column = |&(column, _): &(usize, _)| Ok(frame.columns()[column].as_kind(Kind::Number)?.select(&kept));
        let columns = found.iter().map(column).collect::<Result<Vec<_>>>()?;
        let (predictions, faults) = form.read(&Vec::from_iter(columns.iter().map(Series::values)), kept.len());
        if let Some(Misprediction { row, column, value }) = faults.first() {
            let (line, name) = (frame.lines()[kept[*row]], columns[*column].name());
            let cause = message!["line {line}: the column {name:?} has {value}"];
            let help = "every row needs a prediction; if they are logits, name the columns logit_<class>";
            return Err(Error::Unfit(if form == Given::Probabilities { cause.with_help(help) } else { cause }));
        }
        let group = settings.group.as_deref().map(|name| frame.column(name)).transpose()?;
        let of_kept = |values: &[f64]| kept.iter().map(|&row| values[row]).collect();
        Ok(Self {
            form,
            columns,
            predictions,
            numbers: kept.iter().map(|row| row + 1).collect(),
            label: label.select(&kept),
            classes,
            truths: of_kept(&truths),
            group: group.map(|group| without_letter_case(group.to_categories()).select(&kept)),
            weights: of_kept(&weights),
        })
    }

    /// Plans to score each row with a calibration that was fitted without its group.
    pub fn plan(&self, seed: Seed) -> Result<SplitPlan> {
        let mut groups = RowGroups::new(self.truths.len());
        self.group.iter().for_each(|group| groups.join((0..group.rows()).map(|row| group.values().code(row))));
        let groups = groups.of_rows();
        if count_groups(&groups) < 2 {
            return Err(Error::Unfit("all rows are in one group".into()));
        }
        let strata = match self.form {
            Given::Number => deciles(&self.truths),
            _ => self.truths.iter().map(|&class| class as usize).collect(),
        };
        Ok(SplitPlan::cross_validation(strata, groups, seed)?.with_weights(&self.weights))
    }

    /// Makes the task, and the target of every row.
    pub fn labels(&self, plan: &SplitPlan, log: &Log) -> Result<Labels> {
        let name = self.label.name();
        let task = if self.form == Given::Number {
            let unusable =
                || Error::Unfit(message!["the values of {name:?} do not vary, or are too large or too small"]);
            AnyTask::Regress(Numbers::of(&self.truths).ok_or_else(unusable)?)
        } else {
            let by_weight = plan.by_weight(plan.training()).into_iter();
            let targets: Vec<_> = by_weight.map(|row| Target::Class(self.truths[row] as usize)).collect();
            log.note(format!("{name}: {} classes, {}", self.classes.len(), listed(&self.classes)));
            warn_of_rare_classes(&self.classes, &targets, log);
            AnyTask::Classify(Classes::with_base_rates(self.classes.clone(), &targets))
        };
        let task = task.for_given();
        Ok(Labels { targets: self.truths.iter().map(|&truth| task.target(truth.into())).collect(), task })
    }

    /// The schema of a model that reads nothing but such predictions.
    pub fn schema(&self) -> Schema {
        Schema {
            target: self.label.name().into(),
            target_notation: self.label.notation(),
            missing: Vec::new(),
            not_missing: self.classes.clone(),
            target_marks: Vec::new(),
            features: Self::describe(&self.columns),
            texts: Vec::new(),
            key: None,
            time: None,
            checks_early_dates: true,
        }
    }

    /// Describes columns of predictions, as features of a schema.
    pub fn describe(columns: &[Series]) -> Vec<Feature> {
        let inputs: Vec<_> = columns.iter().map(|series| InputColumn::new(series.clone(), Kind::Number)).collect();
        describe_columns(&Vec::from_iter(&inputs), &Vec::from_iter(0..columns[0].rows()), 1, &Log::default())
    }
}

fn numbers_of(series: &Series) -> Result<Vec<f64>> {
    let numbers = series.as_kind(Kind::Number)?;
    Ok((0..series.rows()).map(|row| numbers.values().number(row)).collect())
}

/// The index of each label's class. It is NaN where there is no label.
fn classes_of(labels: &Series, classes: &[String], lines: &[usize]) -> Result<Vec<f64>> {
    let (index, values): (_, &Values) = (CategoryIndex::new(classes), labels.values());
    let class_of = |row: usize| {
        let Some(label) = values.name(row).filter(|label| !label.trim().is_empty()) else { return Ok(f64::NAN) };
        let unknown = || format!("line {}: the label {label:?} is none of the classes {}", lines[row], listed(classes));
        class_of_label(label, classes, &index).map(|class| class as f64).ok_or_else(|| Error::Unfit(unknown().into()))
    };
    (0..labels.rows()).map(class_of).collect()
}
