//! The networks that are trained on a table: a detector first, and then the predictor.

use std::sync::Arc;

use fseb_models::{Activation, EmbeddingConfig, Mlp, MlpConfig, NetworkSpec};
use fseb_train::Method;
use ndarray::{Array1, Array2, s};

use super::compact::CompactTable;
use super::contexts::{ContextChoice, candidate_contexts, choose_contexts};
use super::settings::{TableNetwork, TableSettings};
use super::text_networks::{TEXT_HEAD_WIDTH, text_contexts, text_head, text_recipe, with_noisy_text};
use crate::calibration::{BySubset, FailedChecks, Uncalibrated};
use crate::ensemble::{Encoding, EnsembleSpec, Purpose};
use crate::error::{Error, Result};
use crate::task::{Distributions, GAUSSIAN_OUTPUTS, Task, novelty};
use crate::train::calibration_fit::OutOfFold;
use crate::train::detector::DetectorJob;
use crate::train::folds::data::{Examples, FoldData};
use crate::train::folds::fold_ensemble::FoldEnsemble;
use crate::train::folds::trainer::{EnsembleJob, FoldTrainer};
use crate::train::frozen::training_neighbours::TrainingNeighbours;
use crate::train::labels::Labels;
use crate::train::recipe::Recipe;
use crate::train::splits::{Split, SplitPlan};

/// A network has at most this many inputs.
const MAX_INPUTS: usize = 50_000;
/// Each of the two hidden layers has this many units.
const WIDTH: usize = 128;
/// With fewer rows than this, networks differ so much that more of them are averaged.
const FEW_ROWS: usize = 250;
/// A network that trains on at least this many rows learns more slowly, and is trained only once for each fold.
const MANY_ROWS: usize = 5000;
/// Rows that agree in fewer columns than this may well do so by chance.
const COLUMNS_OF_A_COPY: usize = 5;
/// From this many rows on, batches are larger.
const VERY_MANY_ROWS: usize = 30_000;

pub(in crate::train) struct TableEnsembles {
    pub(super) predictor: FoldEnsemble<Mlp>,
    pub(super) detector: Option<FoldEnsemble<Mlp>>,
    /// The features of the training texts.
    pub(super) neighbours: Option<TrainingNeighbours>,
}

/// The number of knots of a column's embedding. It is lower for a short table, or a wide one.
pub(super) fn knots_per_column(rows: usize, columns: usize) -> usize {
    (rows / 12).min(2048 / columns.max(1)).clamp(4, 128)
}

/// What training on a table starts from.
pub(super) struct TableJob<'a> {
    pub table: &'a Arc<CompactTable>,
    pub labels: &'a Labels,
    pub settings: &'a TableSettings,
}

impl TableJob<'_> {
    pub(super) fn train(&self, trainer: &FoldTrainer) -> Result<TableEnsembles> {
        let inputs = self.table.schema.width(Encoding::Plain);
        if inputs > MAX_INPUTS {
            let cause = format!("the columns make {inputs} inputs, and the limit is {MAX_INPUTS}");
            let help = format!("leave out columns with many categories, with {}", trainer.log.wording.name("ignore"));
            return Err(Error::Unfit(format!("{cause}\n  help: {help}")));
        }
        let table = self.table;
        let has_text = !table.schema.texts.is_empty();
        let mut method = self.settings.recipe.method;
        if method.has_contexts() && !table.has_numbers_or_categories() && !has_text {
            trainer.log.note("no context points, as dates are never unfamiliar and there are no other columns");
            method = Method::PsMap;
        }

        let needs_detector = method.has_contexts() && table.has_numbers_or_categories();
        let detector = needs_detector.then(|| self.train_detector(trainer)).transpose()?;
        let contexts = match &detector {
            Some(detector) => choose_contexts(table, detector, &self.labels.task, self.settings, trainer)?,
            None if method.has_contexts() => text_contexts(table, self.settings, trainer.log),
            None => ContextChoice { ways: candidate_contexts(table, self.settings), strength: 0.0 },
        };
        let predictor = self.train_predictor(method, &contexts, trainer)?;
        // The features of text are already centred.
        let origin = Array1::zeros(table.schema.text_width());
        let neighbours =
            (method.has_contexts() && has_text).then(|| TrainingNeighbours::new(table.text(), origin, trainer));
        Ok(TableEnsembles { predictor, detector, neighbours })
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

    fn train_predictor(
        &self,
        method: Method,
        contexts: &ContextChoice,
        trainer: &FoldTrainer,
    ) -> Result<FoldEnsemble<Mlp>> {
        let Self { table, labels, settings } = *self;
        let plan = trainer.plan;
        let rows = plan.rows_per_network();
        let recipe = self.recipe(method, contexts.strength, rows);
        let text_width = table.schema.text_width();
        let (encoding, network, in_words) = match settings.network {
            TableNetwork::Mlp if table.is_of_text() => (
                Encoding::Plain,
                text_head(table.schema.width(Encoding::Plain), labels.task.outputs()),
                format!("networks of one layer of {TEXT_HEAD_WIDTH}"),
            ),
            TableNetwork::Mlp => (
                Encoding::Embedded,
                self.embedded_network(),
                format!("networks of an embedding and 2 layers of {WIDTH}"),
            ),
            TableNetwork::Linear => {
                let network = MlpConfig::new(table.schema.width(Encoding::Plain), labels.task.outputs());
                (Encoding::Plain, network.with_hidden([]), "linear models".into())
            }
        };
        trainer.log.note(format!("{method} on {in_words}, for up to {} steps, as suits {rows} rows", recipe.steps));

        let inputs_of = move |rows: &[usize], _| Ok(table.inputs(rows, encoding));
        let noisy_inputs_of =
            move |rows: &[usize], seed| Ok(with_noisy_text(table.inputs(rows, encoding), text_width, seed));
        let data = move |split: &Split| {
            Ok(FoldData {
                training: Examples::of_rows(&split.training, labels, noisy_inputs_of),
                held_out: Examples::of_rows(&split.held_out, labels, inputs_of),
                contexts: table.sampler(&contexts.ways, &split.training, encoding),
            })
        };
        let rounds = settings.recipe.repeats * rounds(plan);
        let finishes_every_other_round = rounds > 1 && self.expects_copies(plan);
        if finishes_every_other_round {
            trainer.log.note(
                "half of the networks train to the end and remember rows, as new rows are likely to be copies too",
            );
        }
        let spec = EnsembleSpec::single("predictor", Purpose::Predictor, encoding, NetworkSpec::Mlp(network));
        let job = EnsembleJob {
            key: "predictor",
            // A single network for each held-out row shows no disagreement to calibrate.
            spec: EnsembleSpec { adds_disagreement: rounds > 1, ..spec },
            task: labels.task.clone(),
            recipe,
            rounds,
            finishes_every_other_round,
            is_small: true,
            initial_weights: None,
            data: Box::new(data),
        };
        trainer.train("training", job)
    }

    /// Whether at least one row in 20 is a copy of another, class and all. Splits keep copies together, so early stopping
    /// cannot see what remembering them would gain.
    fn expects_copies(&self, plan: &SplitPlan) -> bool {
        let targets = &self.labels.targets;
        let repeats: Vec<_> = plan.groups.iter().enumerate().filter(|&(row, &first)| row != first).collect();
        let copies = repeats.iter().filter(|&&(row, &first)| targets[row] == targets[first]).count();
        matches!(self.labels.task, Task::Classify { .. })
            && plan.is_cross_validated()
            && self.table.schema.features.len() >= COLUMNS_OF_A_COPY
            && self.settings.group.is_none()
            && 20 * copies >= targets.len().max(19 * repeats.len())
    }

    /// A wide table gets shorter vectors, so that its first layer does not take all the time.
    fn embedded_network(&self) -> MlpConfig {
        let schema = &self.table.schema;
        let columns: Vec<_> = schema.features.iter().flat_map(|feature| feature.embedded_columns()).collect();
        let vector_width = match columns.len() {
            ..=12 => 16,
            13..=40 => 8,
            41..=1000 => 4,
            _ => 2,
        };
        MlpConfig::new(schema.width(Encoding::Embedded), self.labels.task.outputs())
            .with_embedding(EmbeddingConfig::new(columns, vector_width).with_plain_inputs(schema.text_width()))
            .with_hidden([WIDTH; 2])
            .with_activation(Activation::Gelu)
    }

    fn recipe(&self, method: Method, strength: f64, rows: usize) -> Recipe {
        let steps = (1000.0 * (rows as f64 / 1500.0).sqrt()).max(1500.0);
        let recipe = Recipe {
            method,
            steps: (steps / 100.0) as usize * 100,
            batch_size: if rows < VERY_MANY_ROWS { 128 } else { 256 },
            learning_rate: if rows < MANY_ROWS { 0.01 } else { 0.006 },
            weight_decay: 0.05,
            tau_theta: 0.0,
            strength,
            context_points: 16,
            sigma: 0.01,
            pause_steps: 10,
            patience: if rows < MANY_ROWS { 2.0 } else { 5.0 },
            averages_weights: true,
            clips_gradients: false,
        };
        let recipe = if self.table.is_of_text() { text_recipe(recipe, rows) } else { recipe };
        let recipe = recipe.overruled_by(&self.settings.recipe, rows);
        // The penalty is a sum over the outputs, and should not grow with the number of a regression's bins.
        let is_regression = matches!(self.labels.task, Task::Regress { .. });
        let share = if is_regression { GAUSSIAN_OUTPUTS as f64 / self.labels.task.outputs() as f64 } else { 1.0 };
        Recipe { strength: share * recipe.strength, ..recipe }
    }
}

/// How many networks hold out each row, unless the user asks for more.
fn rounds(plan: &SplitPlan) -> usize {
    if !plan.is_cross_validated() {
        // One split spares the time of five folds, which is spent on more seeds.
        3
    } else if plan.rows_per_network() < FEW_ROWS {
        3
    } else if plan.rows_per_network() < MANY_ROWS {
        // The second round also shows how much narrower the intervals of all folds together can be.
        2
    } else {
        1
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
        let text = cells.slice(s![.., table.schema.features.len()..]);
        let outputs = Uncalibrated {
            distributions: predict(&self.predictor)?,
            novelty: self.detector.as_ref().map(predict).transpose()?.as_ref().map(novelty),
            distances: self.neighbours.as_ref().map(|known| known.distances_in_place_of(&rows, text)).transpose()?,
            failed_checks: table.check_numbers(cells),
        };
        Ok(OutOfFold { rows, outputs })
    }

    /// Predicts every row of a cross-validation with each kind of subset of the networks.
    pub(super) fn predict_by_subsets(&self, table: &CompactTable) -> Result<Option<BySubset<Uncalibrated>>> {
        if ![&self.predictor].into_iter().chain(&self.detector).all(FoldEnsemble::has_every_fold) {
            return Ok(None);
        }
        let predict = |networks: &FoldEnsemble<Mlp>| {
            networks.predict_by_subsets(table.cells.nrows(), |rows| table.inputs(rows, networks.ensemble.spec.encoding))
        };
        let predicted = predict(&self.predictor)?;
        let detected = self.detector.as_ref().map(predict).transpose()?;
        let outputs = |subset: fn(&BySubset<Distributions>) -> &Distributions| Uncalibrated {
            distributions: subset(&predicted).clone(),
            novelty: detected.as_ref().map(|detected| novelty(subset(detected))),
            distances: None,
            failed_checks: vec![FailedChecks::default(); subset(&predicted).nrows()],
        };
        let held_out = outputs(|all| &all.held_out);
        Ok(Some(BySubset { held_out, few: outputs(|all| &all.few), many: outputs(|all| &all.many) }))
    }
}
