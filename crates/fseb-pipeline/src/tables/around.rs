//! Calibrating an estimator that fseb does not train, such as boosted trees, by cross-validation on a table.
//!
//! It gets the same splits as our own networks would, with new keys and later dates, and the same detectors and checks.

use fseb_data::Seed;
use fseb_decide::{Distributions, Example, Past, Uncalibrated, UncertaintyRule};
use fseb_error::{Error, Result};
use fseb_folds::{Fold, FoldEnsemble, FoldJob, FoldResults, FoldSchedule, FoldTrainer, Learner};
use fseb_inputs::Given;
use fseb_message::message;
use fseb_models::Mlp;
use fseb_predict::Inputs;
use fseb_prepare::{
    GivenPredictions, Key, Labels, Log, RollingOrigin, SplitPlan, Subjects, past_rows, rolling_origins,
};
use fseb_pretrained::PretrainedText;
use fseb_report::ExampleView;
use fseb_table::{Series, find_name};
use ndarray::Array2;
use sha2::Sha256;

use super::data::{EncodedTable, TableData};
use super::forecasts::{OriginForecasts, TableForecasts};
use super::new_keys::are_harder;
use super::rows::TableRows;
use crate::frozen::training_neighbours::TrainingNeighbours;
use crate::given::histograms_of;
use crate::input_kind::{EncodedData, LabelledData, NewKeyOutputs, Reported, SavedNetworks, Situations, Trained};

/// Fits a fresh copy of some model to the training rows of a fold, and predicts the others. It returns a row for each of those,
/// with the probability of each class or with one number.
pub type Estimator<'a> = dyn Fn(EstimatorFold) -> Result<Array2<f64>> + Sync + 'a;

/// What an [`Estimator`] is asked. Rows are given by their indices in the frame.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct EstimatorFold<'a> {
    /// The rows to fit on.
    pub training: &'a [usize],
    /// The rows to predict.
    pub held_out: &'a [usize],
    /// The classes, in the order of the probabilities. A number has none.
    pub classes: &'a [String],
}

/// A table at some stage, and the estimator that predicts its target.
pub(crate) struct Around<'a, T> {
    pub table: T,
    pub estimator: &'a Estimator<'a>,
}

impl<'a> LabelledData for Around<'a, TableData> {
    type Encoded = Around<'a, EncodedTable>;

    fn split(&mut self, seed: Seed, log: &Log) -> Result<SplitPlan> {
        self.table.split(seed, log)
    }

    fn encode(self, plan: &SplitPlan, log: &Log) -> Result<Self::Encoded> {
        let mut table = self.table.encode(plan, log)?;
        table.labels.task = table.labels.task.for_given();
        Ok(Around { table, estimator: self.estimator })
    }
}

impl EncodedData for Around<'_, EncodedTable> {
    type Trained<'a>
        = TrainedAround<'a>
    where
        Self: 'a;

    fn labels(&self) -> &Labels {
        self.table.labels()
    }

    fn hashes(&self) -> Vec<u64> {
        self.table.hashes()
    }

    fn group_names(&self) -> Vec<&str> {
        self.table.group_names()
    }

    fn digest(&self, plan: &SplitPlan) -> Result<Sha256> {
        self.table.digest(plan)
    }

    fn embed(&mut self, trainer: &FoldTrainer) -> Result<Option<SplitPlan>> {
        self.table.embed(trainer)
    }

    fn train(&self, trainer: &FoldTrainer) -> Result<TrainedAround<'_>> {
        let job = self.table.job();
        let rows = job.rows();
        let learner = EstimatorLearner { rows, estimator: self.estimator };
        let results = learner.cross_validate(trainer)?;
        let mut new_keys = None;
        if let Some(key) = &rows.labelled.dependence.key {
            let plan =
                trainer.plan.regrouped(key.groups(&rows.labelled.columns, &trainer.plan.groups), trainer.seed)?;
            let by_key = trainer.on_plan(&plan);
            let of_new = learner.cross_validate(&by_key)?;
            if are_harder(&of_new, &plan, &results, rows.labels, trainer)? {
                let forecasts = learner.forecasts(&of_new, Subjects::New, &by_key)?;
                new_keys = Some(NewKeys { key, plan, results: of_new, forecasts });
            }
        }
        let forecasts = learner.forecasts(&results, rows.subjects(new_keys.as_ref().map(|new| &new.plan)), trainer)?;
        Ok(TrainedAround {
            rows,
            text_encoder: self.table.text_encoder(),
            held_out: results.out_of_fold(&trainer.plan.held_out)?,
            results,
            forecasts,
            new_keys,
            detector: job.train_detector(trainer)?,
            neighbours: job.neighbours(trainer),
        })
    }
}

struct EstimatorLearner<'a> {
    rows: TableRows<'a>,
    estimator: &'a Estimator<'a>,
}

impl Learner for EstimatorLearner<'_> {
    type Fitted = Distributions;

    fn schedule(&self) -> FoldSchedule<'_> {
        FoldSchedule { key: "estimator", rounds: 1, is_small: false }
    }

    fn fit(&self, fold: &FoldJob) -> Result<Distributions> {
        let distributions = self.predict(&fold.split.training, &fold.split.held_out)?;
        (fold.progress)(1.0).map(|()| distributions)
    }
}

impl EstimatorLearner<'_> {
    fn predict(&self, training: &[usize], held_out: &[usize]) -> Result<Distributions> {
        let task = &self.rows.labels.task;
        let in_frame =
            |rows: &[usize]| Vec::from_iter(rows.iter().map(|&row| self.rows.labelled.columns.numbers[row] - 1));
        let classes = task.classes().unwrap_or_default();
        let found =
            (self.estimator)(EstimatorFold { training: &in_frame(training), held_out: &in_frame(held_out), classes })?;
        let expected = (held_out.len(), classes.len().max(1));
        if found.dim() != expected || found.iter().any(|value| !value.is_finite()) {
            return Err(Error::Unfit(message!["the estimator must give finite predictions of the shape {expected:?}"]));
        }
        Ok(task.distributions_of_given(found.view()))
    }

    fn cross_validate(&self, trainer: &FoldTrainer) -> Result<FoldResults> {
        let folds = trainer.fit("fitting the estimator", self)?.into_iter();
        Ok(FoldResults {
            name: "estimator".into(),
            recipe: serde_json::Value::Null,
            task: self.rows.labels.task.clone(),
            adds_disagreement: false,
            rounds: 1,
            folds: folds.map(|(split, predictions)| Fold { split, history: None, predictions }).collect(),
        })
    }

    /// Forecasts from rolling origins, if time matters. The estimator cannot be asked about other dates, so the past is as its
    /// cross-validation saw it, and shows no trend to carry on.
    fn forecasts(
        &self,
        usual: &FoldResults,
        subjects: Subjects,
        trainer: &FoldTrainer,
    ) -> Result<Option<TableForecasts>> {
        let TableRows { labelled, labels, .. } = self.rows;
        let Some(time) = labelled.dependence.time.filter(|time| time.matters) else { return Ok(None) };
        let dates = labelled.columns.inputs[time.input].series.values();
        let last_of = |rows: &[usize]| rows.iter().map(|&row| dates.number(row)).fold(f64::MIN, f64::max);
        let past = |plan: &SplitPlan, last: f64| -> Result<Past> {
            let mut rows = past_rows(plan, dates);
            rows.retain(|row| trainer.plan.held_out.binary_search(row).is_ok());
            if rows.is_empty() {
                rows = trainer.plan.held_out.to_vec();
            }
            Ok(Past {
                ages: rows.iter().map(|&row| last - dates.number(row)).collect(),
                distributions: usual.out_of_fold(&rows)?,
                truths: rows.iter().map(|&row| labels.targets[row].truth()).collect(),
            })
        };

        let rolling = rolling_origins(trainer.plan, dates, subjects, trainer.seed)?;
        let mut origins = Vec::new();
        for RollingOrigin { plan, future } in &rolling {
            trainer.log.progress("testing forecasts", origins.len() as f64 / rolling.len() as f64)?;
            let mut earlier = [plan.training(), &plan.held_out].concat();
            earlier.sort_unstable();
            let last = last_of(&earlier);
            origins.push(OriginForecasts {
                rows: future.clone(),
                horizons: future.iter().map(|&row| dates.number(row) - last).collect(),
                distributions: self.predict(&earlier, future)?,
                past: past(plan, last)?,
            });
        }
        Ok(Some(TableForecasts {
            input: time.input,
            origins,
            past: past(trainer.plan, last_of(trainer.plan.training()))?,
        }))
    }
}

pub(crate) struct TrainedAround<'a> {
    rows: TableRows<'a>,
    text_encoder: Option<&'a PretrainedText>,
    results: FoldResults,
    /// The estimator's predictions for the held-out rows.
    held_out: Distributions,
    forecasts: Option<TableForecasts>,
    new_keys: Option<NewKeys<'a>>,
    detector: Option<FoldEnsemble<Mlp>>,
    neighbours: Option<TrainingNeighbours>,
}

/// How the estimator does on rows whose key it was not fitted on.
struct NewKeys<'a> {
    key: &'a Key,
    plan: SplitPlan,
    results: FoldResults,
    forecasts: Option<TableForecasts>,
}

impl TrainedAround<'_> {
    /// The held-out predictions, as the columns in which the model will be given new ones.
    fn given_columns(&self) -> (Given, Vec<Series>) {
        let taken: Vec<_> = self
            .rows
            .table
            .schema
            .columns()
            .map(|column| column.name)
            .chain([&*self.rows.table.schema.target])
            .collect();
        let unused = |mut name: String| {
            while find_name(&taken, &name).is_some() {
                name += " of the estimator";
            }
            name
        };
        match &self.rows.labels.task {
            fseb_decide::AnyTask::Regress(task) => {
                let numbers = self.held_out.column(0).into_iter().map(|value| task.mean + task.std * value);
                (Given::Number, vec![Series::numbers(unused("prediction".into()), numbers)])
            }
            task => {
                let columns = task.names().unwrap_or_default().iter().zip(self.held_out.columns());
                let series =
                    columns.map(|(class, values)| Series::numbers(unused(format!("p_{class}")), values.to_vec()));
                (Given::Probabilities, series.collect())
            }
        }
    }
}

impl Trained for TrainedAround<'_> {
    fn results(&self) -> Vec<&FoldResults> {
        [&self.results].into_iter().chain(self.detector.as_ref().map(|detector| &detector.results)).collect()
    }

    fn uncertainty_rule(&self) -> UncertaintyRule {
        self.rows.uncertainty_rule()
    }

    fn out_of_fold(&self, plan: &SplitPlan) -> Result<Uncalibrated> {
        self.rows.held_out_outputs(self.held_out.clone(), self.detector.as_ref(), self.neighbours.as_ref(), plan)
    }

    fn situations(&self, plan: &SplitPlan, usual: &Uncalibrated) -> Result<Situations<'_>> {
        let to_calibrate = |forecasts: &TableForecasts| self.rows.forecasts_to_calibrate(forecasts, plan, usual);
        let mut situations = Situations { forecasts: self.forecasts.as_ref().map(to_calibrate), new_keys: None };
        if let Some(NewKeys { key, plan: by_key, results, forecasts }) = &self.new_keys {
            let outputs = self.rows.new_key_outputs(key, by_key, results, plan, usual)?;
            situations.new_keys = Some(NewKeyOutputs { forecasts: forecasts.as_ref().map(to_calibrate), ..outputs });
        }
        Ok(situations)
    }

    fn example(&self, row: usize) -> Example {
        self.rows.example(row)
    }

    fn save(&self, _: &Log) -> Result<SavedNetworks> {
        // The final estimator is fitted on every row.
        let every_row = 0..self.rows.table.cells.nrows();
        let key = self.new_keys.as_ref().map(|new_keys| new_keys.key);
        let mut saved = self.rows.save(key, every_row, self.text_encoder, self.neighbours.as_ref())?;
        self.detector.iter().try_for_each(|detector| saved.add(&detector.ensemble))?;

        let (form, columns) = self.given_columns();
        if let Inputs::Table(schema) = &mut saved.inputs {
            schema.features.splice(..0, GivenPredictions::describe(&columns));
            saved.record.histograms.splice(..0, histograms_of(schema, &columns));
        }
        Ok(SavedNetworks { given: Some(form), ..saved })
    }
}

impl Reported for TrainedAround<'_> {
    fn title(&self) -> Result<String> {
        Ok(self.rows.title())
    }

    fn example_view<'a>(&'a self, rows: &'a [usize], importance: &[(String, f64)]) -> ExampleView<'a> {
        self.rows.example_view(rows, importance)
    }
}
