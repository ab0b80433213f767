//! A table on its way from its columns to the labels and the schema that a model is trained with.

use fseb_data::Seed;
use fseb_decide::{FailedChecks, SCORING_PARTS};
use fseb_error::{Error, Result};
use fseb_inputs::Schema;
use fseb_message::{Message, message};
use fseb_table::{Frame, Kind, Series, TableFile, Values, find_name};

use super::columns::TableColumns;
use super::counted_time::find_counted_time;
use super::dependence::Dependence;
use super::describe::describe_columns;
use super::from_file::columns_from_file;
use super::from_frame::columns_from_frame;
use super::missing_marks::without_marked_targets;
use super::outliers::rows_with_outliers;
use super::settings::ColumnSettings;
use super::split::split_table;
use super::target::{check_target, labels_of};
use super::warnings::warn_of_total_row;
use crate::labels::Labels;
use crate::log::Log;
use crate::splits::SplitPlan;

/// A labelled table that has been read and checked, and is yet to be split.
#[derive(Debug)]
pub struct LabelledTable {
    /// Its columns, each in its role.
    pub columns: TableColumns,
    /// How its rows depend on each other. [`split`](Self::split) finds that out.
    pub dependence: Dependence,
    settings: ColumnSettings,
}

impl LabelledTable {
    /// Reads a file, whose column `target` is to be predicted.
    pub fn from_file(file: TableFile, target: &str, settings: &ColumnSettings, log: &Log) -> Result<Self> {
        Self::checked(columns_from_file(file, target, settings, log)?, settings, log)
    }

    /// Takes a frame, whose column `target` is to be predicted.
    pub fn from_frame(frame: &Frame, target: &str, settings: &ColumnSettings, log: &Log) -> Result<Self> {
        Self::checked(columns_from_frame(frame, target, settings, log)?, settings, log)
    }

    /// Checks that the columns can be trained on, and warns of values that look wrong.
    fn checked(columns: TableColumns, settings: &ColumnSettings, log: &Log) -> Result<Self> {
        let columns = columns.without_weightless_rows(log)?;
        let numbers = columns.inputs.iter().filter_map(|input| match input.series.values() {
            Values::Numbers(numbers) => Some(&numbers[..]),
            Values::Names { .. } => None,
        });
        warn_of_total_row(numbers.chain([&columns.target.truths[..]]), &columns.lines, log);
        let columns = without_marked_targets(columns, settings.keeps_outliers, log)?;
        check_target(&columns)?;

        if columns.inputs.is_empty() {
            let [numeric, categorical, text] = ["numeric", "categorical", "text"].map(Message::setting);
            let help = message!["name one with ", numeric, ", ", categorical, " or ", text];
            return Err(Error::Unfit(message!["no column is left to predict from"].with_help(help)));
        }
        Ok(Self { columns, dependence: Dependence::default(), settings: settings.clone() })
    }

    /// Keeps the inputs that an older model has, in its order, and leaves out any other.
    pub fn with_inputs_of(mut self, old: &Schema, log: &Log) -> Result<Self> {
        let inputs = &mut self.columns.inputs;
        let mut order = Vec::new();
        for needed in old.columns() {
            let names: Vec<_> = inputs.iter().map(|input| input.series.name()).collect();
            let name = needed.name;
            let absent = || Error::Unfit(message!["the old model reads the column {name:?}, which is no input here"]);
            order.push(find_name(&names, needed.name).ok_or_else(absent)?);
        }
        for (_, input) in inputs.iter().enumerate().filter(|(index, _)| !order.contains(index)) {
            log.warn(format!("{}: left out, as the old model does not read it", input.series.name()));
        }
        let mut all: Vec<_> = inputs.drain(..).map(Some).collect();
        inputs.extend(order.iter().filter_map(|&index| all[index].take()));
        let in_order = |frame: Frame| Frame::new(order.iter().map(|&index| frame.columns()[index].clone()));
        self.columns.outside = self.columns.outside.map(in_order).transpose()?;
        Ok(self)
    }

    /// Decides which rows are held out, and which have an outlier and are not trained on.
    pub fn split(&mut self, seed: Seed, log: &Log) -> Result<SplitPlan> {
        self.find_dependence(seed, log);
        if let Some(time) = self.dependence.time {
            self.columns.inputs[time.input].skips_year = time.skips_year;
        }
        let plan = split_table(&self.columns, &self.dependence, seed, log)?;
        let outliers =
            if self.settings.keeps_outliers { Vec::new() } else { rows_with_outliers(&self.columns, &plan, log) };
        Ok(plan.with_outliers(outliers))
    }

    /// Numbers that seem to count time are tried as dates. Unless their time matters, they go on being checked as numbers.
    fn find_dependence(&mut self, seed: Seed, log: &Log) {
        let counted = find_counted_time(&self.columns.inputs).filter(|_| self.settings.time.is_none());
        if let Some(counted) = counted {
            self.columns.inputs[counted.input].is_date = true;
        }
        self.dependence = Dependence::find(&self.columns, &self.settings, seed, log);

        let Some(counted) = counted else { return };
        let input = &mut self.columns.inputs[counted.input];
        if counted.is_row_count || self.dependence.time.is_some_and(|time| time.matters) {
            let name = input.series.name();
            let overrule = Message::setting_with_data("numeric", name);
            log.note(message![
                "{name}: its numbers seem to count time, so they are dates (",
                overrule,
                " overrules this)"
            ]);
        } else {
            input.is_date = false;
            self.dependence.time = None;
        }
    }

    /// Makes the task from the plan's training rows, and the target of every row.
    pub fn labels(&self, plan: &SplitPlan, log: &Log) -> Result<Labels> {
        labels_of(&self.columns, plan, log)
    }

    /// Describes every column but those of text, from the plan's training rows.
    pub fn schema(&self, plan: &SplitPlan, log: &Log) -> Schema {
        self.schema_of_rows(plan.training(), plan, log)
    }

    /// The schema of a model that trains on a plan of the past, where `whole` is that of all rows.
    pub fn schema_of_past(&self, plan: &SplitPlan, whole: &Schema) -> Schema {
        let rows = [plan.training(), &plan.held_out].concat();
        Schema { texts: whole.texts.clone(), ..self.schema_of_rows(&rows, plan, &Log::default()) }
    }

    fn schema_of_rows(&self, rows: &[usize], plan: &SplitPlan, log: &Log) -> Schema {
        let TableColumns { inputs, target, .. } = &self.columns;
        let knots = knots_per_column(plan.rows_per_network(), inputs.len());
        let not_text: Vec<_> = inputs.iter().filter(|input| input.series.kind() != Kind::Text).collect();

        // A frame can have a category such as `NA`, which must then stay one when the model predicts a file.
        let format = &self.settings.format;
        let mut not_missing = format.not_missing.clone();
        not_missing.extend(inputs.iter().flat_map(|input| input.series.categories_like_missing(format)));
        Schema {
            target: target.name.clone(),
            target_notation: target.notation,
            missing: format.missing.clone(),
            not_missing,
            target_marks: target.marks.clone(),
            features: describe_columns(&not_text, rows, knots, log),
            texts: Vec::new(),
            key: None,
            time: self.dependence.time.map(|time| time.input),
            checks_early_dates: true,
        }
    }

    /// Checks the values of the plan's held-out rows against those of training, of which `schema` was made.
    ///
    /// Under cross-validation that schema has seen every row, and no row could fail its checks. Each scoring part is then
    /// checked against a schema of the other parts.
    pub fn check_held_out(&self, schema: &Schema, plan: &SplitPlan) -> Vec<FailedChecks> {
        let columns = self.input_values();
        if !plan.is_cross_validated() {
            return schema.check(&columns, &plan.held_out);
        }

        let mut failed_checks = vec![FailedChecks::default(); plan.held_out.len()];
        let silent = Log::default();
        for part in 0..SCORING_PARTS {
            let schema = self.schema_of_rows(&plan.training_outside(part), plan, &silent);
            let rows: Vec<_> = plan.held_out.iter().copied().filter(|&row| plan.scoring_parts[row] == part).collect();
            for (&row, failed) in rows.iter().zip(schema.check(&columns, &rows)) {
                failed_checks[row] = failed;
            }
        }
        failed_checks
    }

    /// The values of each input. Those of text come last.
    pub fn input_values(&self) -> Vec<&Values> {
        self.columns.inputs.iter().map(|input| input.series.values()).collect()
    }

    /// The inputs that are text.
    pub fn texts(&self) -> Vec<&Series> {
        self.columns.inputs.iter().map(|input| &input.series).filter(|series| series.kind() == Kind::Text).collect()
    }

    /// The same columns of the rows that the model should not answer.
    pub fn given_texts(&self) -> Vec<&Series> {
        let given = self.columns.outside.iter().flat_map(|frame| frame.columns());
        given.filter(|series| series.kind() == Kind::Text).collect()
    }
}

/// The number of knots of a column's embedding. It is lower for a short table, or a wide one.
fn knots_per_column(rows: usize, columns: usize) -> usize {
    (rows / 12).min(2048 / columns.max(1)).clamp(4, 128)
}
