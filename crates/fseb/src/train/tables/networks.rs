//! The networks that are trained on a table: a detector first, and then a predictor for each encoding.

use std::sync::Arc;

use fseb_models::{Activation, Mlp, MlpConfig, NetworkSpec};
use fseb_train::Method;
use ndarray::Array2;

use super::compact::CompactTable;
use super::contexts::{ContextChoice, candidate_contexts, choose_contexts};
use super::settings::{TableNetwork, TableSettings};
use crate::ensemble::{Encoding, EnsembleSpec, Purpose};
use crate::error::{Error, Result};
use crate::inputs::table::schema::Coding;
use crate::task::{Task, novelty};
use crate::train::calibration_fit::OutOfFold;
use crate::train::detector::DetectorJob;
use crate::train::folds::data::{Examples, FoldData};
use crate::train::folds::fold_ensemble::FoldEnsemble;
use crate::train::folds::trainer::{EnsembleJob, FoldTrainer};
use crate::train::labels::Labels;
use crate::train::recipe::Recipe;
use crate::train::splits::{Split, SplitPlan};

/// A network has at most this many inputs.
const MAX_INPUTS: usize = 50_000;
/// A network that trains on at least this many rows gets wider layers and larger batches.
const MANY_ROWS: usize = 5000;

pub(in crate::train) struct TableEnsembles {
    pub(super) predictors: Vec<FoldEnsemble<Mlp>>,
    pub(super) detector: Option<FoldEnsemble<Mlp>>,
}

/// The number of bins of a column. It is lower for a short table, or a wide one.
pub(super) fn bins_per_column(rows: usize, columns: usize) -> usize {
    (rows / 32).min(1024 / columns.max(1)).clamp(4, 32)
}

/// What training on a table starts from.
pub(super) struct TableJob<'a> {
    pub table: &'a Arc<CompactTable>,
    pub labels: &'a Labels,
    pub settings: &'a TableSettings,
}

impl TableJob<'_> {
    pub(super) fn train(&self, trainer: &FoldTrainer) -> Result<TableEnsembles> {
        let inputs = self.table.schema.width(Encoding::Binned);
        if inputs > MAX_INPUTS {
            let cause = format!("the columns make {inputs} inputs, and the limit is {MAX_INPUTS}");
            let help = format!("leave out columns with many categories, with {}", trainer.log.wording.name("ignore"));
            return Err(Error::Unfit(format!("{cause}\n  help: {help}")));
        }
        let mut method = self.settings.recipe.method;
        let has_only_dates =
            self.table.schema.features.iter().all(|feature| matches!(feature.coding, Coding::Date { .. }));
        if method.has_contexts() && has_only_dates {
            trainer.log.note("no context points, as dates are never unfamiliar and there are no other columns");
            method = Method::PsMap;
        }

        let detector = method.has_contexts().then(|| self.train_detector(trainer)).transpose()?;
        let contexts = match &detector {
            Some(detector) => choose_contexts(self.table, detector, self.settings, trainer)?,
            None => ContextChoice { ways: candidate_contexts(self.table, self.settings), strength: 0.0 },
        };
        let predictors = self.train_predictors(method, &contexts, trainer)?;
        Ok(TableEnsembles { predictors, detector })
    }

    fn train_detector(&self, trainer: &FoldTrainer) -> Result<FoldEnsemble<Mlp>> {
        let table = self.table;
        let ways = candidate_contexts(table, self.settings);
        let job = DetectorJob {
            encoding: Encoding::Undated,
            width: table.schema.width(Encoding::Undated),
            learning_rate: 0.01,
            familiar: &|rows| Ok(table.inputs(rows, Encoding::Undated)),
            unfamiliar: &|rows| table.sampler(&ways, rows, Encoding::Undated),
        };
        job.train(&self.settings.recipe, trainer)
    }

    fn train_predictors(
        &self,
        method: Method,
        contexts: &ContextChoice,
        trainer: &FoldTrainer,
    ) -> Result<Vec<FoldEnsemble<Mlp>>> {
        let Self { table, labels, settings } = *self;
        let rows = trainer.plan.rows_per_network();
        let recipe = self.recipe(method, contexts.strength, rows);
        let width = if rows < MANY_ROWS { 128 } else { 256 };
        let (hidden, in_words) = match settings.network {
            TableNetwork::Mlp => (vec![width; 2], format!("networks of 2 layers of {width}")),
            TableNetwork::Linear => (Vec::new(), "linear models".into()),
        };
        trainer.log.note(format!("{method} on {in_words}, for up to {} steps, as suits {rows} rows", recipe.steps));

        let mut jobs = Vec::new();
        for (name, encoding) in self.encodings() {
            let network = MlpConfig::new(table.schema.width(encoding), labels.task.outputs())
                .with_hidden(hidden.clone())
                .with_activation(Activation::Elu);
            let inputs_of = move |rows: &[usize], _| Ok(table.inputs(rows, encoding));
            let data = move |split: &Split| {
                Ok(FoldData {
                    training: Examples::of_rows(&split.training, labels, inputs_of),
                    held_out: Examples::of_rows(&split.held_out, labels, inputs_of),
                    contexts: table.sampler(&contexts.ways, &split.training, encoding),
                })
            };
            jobs.push(EnsembleJob {
                key: name,
                spec: EnsembleSpec::single(name, Purpose::Predictor, encoding, NetworkSpec::Mlp(network)),
                task: labels.task.clone(),
                recipe,
                rounds: settings.recipe.repeats * self.rounds(trainer.plan),
                is_small: true,
                initial_weights: None,
                data: Box::new(data),
            });
        }
        trainer.train_all("training", &jobs)
    }

    /// The name and the encoding of each predictor.
    fn encodings(&self) -> Vec<(&'static str, Encoding)> {
        let schema = &self.table.schema;
        let mut encodings = vec![("plain", Encoding::Plain)];
        if self.settings.network == TableNetwork::Mlp && schema.width(Encoding::Binned) > schema.width(Encoding::Plain)
        {
            encodings.push(("binned", Encoding::Binned));
        }
        encodings
    }

    fn recipe(&self, method: Method, strength: f64, rows: usize) -> Recipe {
        let steps = 2000.0 * (rows as f64 / 1500.0).sqrt().max(0.75);
        let recipe = Recipe {
            method,
            steps: (steps / 100.0) as usize * 100,
            batch_size: if rows < MANY_ROWS { 128 } else { 256 },
            learning_rate: 0.005,
            weight_decay: 0.05,
            tau_theta: 0.0,
            strength,
            context_points: 32,
            sigma: 0.01,
            pause_steps: 10,
            keep_last: self.settings.network == TableNetwork::Mlp,
        };
        recipe.overruled_by(&self.settings.recipe, rows)
    }

    /// How many networks of each predictor hold out each row, unless the user asks for more.
    fn rounds(&self, plan: &SplitPlan) -> usize {
        let is_regression = matches!(self.labels.task, Task::Regress { .. });
        if plan.is_cross_validated() && is_regression {
            // The second round shows how much narrower the intervals of all folds together can be.
            2
        } else if !plan.is_cross_validated() && plan.rows_per_network() <= 20_000 {
            // One split spares the time of five folds, which a table that is not large can spend on more seeds.
            3
        } else {
            1
        }
    }
}

impl TableEnsembles {
    /// Predicts compact rows that were made from these held-out rows, each with the folds that held its row out.
    pub(super) fn predict_in_place_of(
        &self,
        rows: Vec<usize>,
        cells: &Array2<f32>,
        table: &CompactTable,
    ) -> Result<OutOfFold> {
        let predict = |networks: &FoldEnsemble<Mlp>| {
            networks.predict_in_place_of(&rows, &table.schema.expand(cells.view(), networks.ensemble.spec.encoding))
        };
        let predictors = self.predictors.iter().map(predict).collect::<Result<_>>()?;
        let detected = self.detector.as_ref().map(predict).transpose()?;
        let failed_checks = table.check_numbers(cells);
        Ok(OutOfFold { rows, predictors, novelty: detected.as_ref().map(novelty), failed_checks })
    }
}
