//! Forecasts from rolling origins. At each, networks train on the rows up to a date, and predict those after it.

use std::sync::Arc;

use fseb_decide::{Distributions, Past};
use fseb_error::Result;
use fseb_folds::{FoldEnsemble, FoldTrainer};
use fseb_inputs::{Coding, Schema, with_text};
use fseb_models::Mlp;
use fseb_predict::outputs;
use fseb_prepare::{LabelledTable, RollingOrigin, SplitPlan, Subjects, past_rows, rolling_origins};
use fseb_table::Series;
use ndarray::{Array1, Axis};

use super::compact::CompactTable;
use super::predictor::{MANY_ROWS, PredictorJob};

/// Two columns of dates tell the same time if they are correlated at least this much.
const SAME_TIME: f32 = 0.9;

/// The forecasts of one predictor.
pub(super) struct TableForecasts {
    /// The index of the input that is the time.
    pub input: usize,
    pub origins: Vec<OriginForecasts>,
    pub past: Past,
}

pub(super) struct OriginForecasts {
    /// The rows that were forecast. The next two have an entry for each.
    pub rows: Vec<usize>,
    pub horizons: Vec<f64>,
    pub distributions: Distributions,
    pub past: Past,
}

/// What forecasts are made from.
pub(super) struct ForecastJob<'a> {
    pub labelled: &'a LabelledTable,
    /// How the final predictor was trained.
    pub job: PredictorJob<'a>,
    pub predictor: &'a FoldEnsemble<Mlp>,
    pub subjects: Subjects<'a>,
    /// This names the checkpoints.
    pub key: &'a str,
}

impl ForecastJob<'_> {
    /// There are none unless time matters.
    pub(super) fn run(&self, trainer: &FoldTrainer) -> Result<Option<TableForecasts>> {
        let Self { labelled, job, .. } = *self;
        let Some(time) = labelled.dependence.time.filter(|time| time.matters) else { return Ok(None) };
        let dates = &labelled.columns.inputs[time.input].series;
        let rolling = rolling_origins(trainer.plan, dates.values(), self.subjects, trainer.seed)?;

        let mut origins = Vec::new();
        for (number, RollingOrigin { plan, future }) in rolling.iter().enumerate() {
            let table = &self.table_of_past(plan);
            let rounds = if plan.rows_per_network() < MANY_ROWS { 2 } else { 1 };
            let stage = format!("testing forecasts, {} of {}", number + 1, rolling.len());
            let of_past = PredictorJob { table, rounds, remembers: false, ..job };
            let networks = of_past.train(&format!("{}-origin-{number}", self.key), &stage, &trainer.on_plan(plan))?;

            let last = last_date(&table.schema, time.input);
            origins.push(OriginForecasts {
                rows: future.clone(),
                horizons: future.iter().map(|&row| dates.values().number(row) - last).collect(),
                distributions: predict(&networks, &table.schema, table, future)?,
                past: self.past(&networks, table, plan, dates, time.input)?,
            });
        }
        let past = self.past(self.predictor, job.table, trainer.plan, dates, time.input)?;
        Ok(Some(TableForecasts { input: time.input, origins, past }))
    }

    /// The table as a model would encode it that had only the rows of this plan.
    fn table_of_past(&self, plan: &SplitPlan) -> Arc<CompactTable> {
        let (labelled, whole) = (self.labelled, self.job.table);
        let schema = labelled.schema_of_past(plan, &whole.schema);
        let cells =
            with_text(&schema.compact(&labelled.input_values(), labelled.columns.rows()), &whole.text().to_owned());
        let given = labelled.columns.outside.as_ref().zip(whole.given.as_ref()).map(|(frame, given)| {
            let values: Vec<_> = frame.columns().iter().map(Series::values).collect();
            let (_, text) = given.view().split_at(Axis(1), schema.features.len());
            with_text(&schema.compact(&values, frame.rows()), &text.to_owned())
        });
        CompactTable { schema, cells, given }.into()
    }

    /// Predicts training rows as if each had the last date, and yet its own weekday and season.
    fn past(
        &self,
        networks: &FoldEnsemble<Mlp>,
        table: &CompactTable,
        plan: &SplitPlan,
        dates: &Series,
        time: usize,
    ) -> Result<Past> {
        let rows = past_rows(plan, dates.values());
        let column = |index: usize| -> Array1<f32> { rows.iter().map(|&row| table.cells[[row, index]]).collect() };
        let mut at_last_date = table.schema.clone();
        for (index, feature) in at_last_date.features.iter_mut().enumerate() {
            // The cells are standardised, so the mean of their products is their correlation.
            if let Coding::Date { scale, .. } = &mut feature.coding
                && (index == time || (column(index) * column(time)).mean().is_some_and(|mean| mean > SAME_TIME))
            {
                scale.range[0] = scale.range[1];
            }
        }
        let last = last_date(&table.schema, time);
        Ok(Past {
            ages: rows.iter().map(|&row| last - dates.values().number(row)).collect(),
            distributions: predict(networks, &at_last_date, table, &rows)?,
            truths: rows.iter().map(|&row| self.job.labels.targets[row].truth()).collect(),
        })
    }
}

fn last_date(schema: &Schema, time: usize) -> f64 {
    if let Coding::Date { scale, .. } = &schema.features[time].coding { scale.range[1] } else { f64::NAN }
}

/// Predicts rows of a table with all the networks, whose inputs this schema makes.
fn predict(
    networks: &FoldEnsemble<Mlp>,
    schema: &Schema,
    table: &CompactTable,
    rows: &[usize],
) -> Result<Distributions> {
    let inputs = schema.expand(table.cells.select(Axis(0), rows).view(), networks.ensemble.spec.encoding);
    networks.ensemble.predict(&networks.results.task, |network| outputs(network, &inputs))
}
