//! Training the networks that predict the target of a table.

use std::sync::Arc;

use fseb_decide::{AnyTask, GAUSSIAN_OUTPUTS};
use fseb_error::Result;
use fseb_folds::{Examples, FoldData, FoldEnsemble, FoldTrainer, NetworkLearner, Recipe, Start};
use fseb_inputs::Encoding;
use fseb_models::{Activation, EmbeddingConfig, Mlp, MlpConfig, NetworkSpec};
use fseb_predict::{EnsembleSpec, Purpose};
use fseb_prepare::{Labels, Split, SplitPlan};
use fseb_train::Method;

use super::compact::{CompactTable, embedded_columns};
use super::contexts::predictor_contexts;
use super::disturbance::Disturbance;
use super::rare_rows::rare_classes;
use super::settings::{TableNetwork, TableSettings};
use super::successors::{OldNetworks, with_known_rows};
use super::text_networks::{TEXT_HEAD_WIDTH, text_head, text_recipe, with_noisy_text};

/// Each of the two hidden layers has this many units.
const WIDTH: usize = 128;
/// With fewer rows than this, networks differ so much that more of them are averaged.
const FEW_ROWS: usize = 250;
/// A network that trains on at least this many rows learns more slowly, and is trained only once for each fold.
pub(super) const MANY_ROWS: usize = 5000;
/// From this many rows on, batches are larger.
const VERY_MANY_ROWS: usize = 30_000;

/// How a predictor is trained, on any plan.
#[derive(Clone, Copy)]
pub(super) struct PredictorJob<'a> {
    pub table: &'a Arc<CompactTable>,
    pub labels: &'a Labels,
    pub settings: &'a TableSettings,
    pub method: Method,
    /// The kinds of context points.
    pub ways: &'a [Disturbance],
    pub strength: f64,
    /// Each held-out row is held out by this many networks.
    pub rounds: usize,
    /// Whether every other round trains to the end, and so remembers rows.
    pub remembers: bool,
}

/// How many networks hold out each row, unless the user asks for more.
pub(super) fn rounds(plan: &SplitPlan) -> usize {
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

impl PredictorJob<'_> {
    /// Trains the model's own predictor, and weakens its prior if that harms the held-out rows. A network that is free to bend
    /// loses nothing on contexts that are apart from the data, so only linear models and rare classes are tried.
    pub(super) fn train_with_harmless_prior(&mut self, trainer: &FoldTrainer) -> Result<FoldEnsemble<Mlp>> {
        let rows = trainer.plan.rows_per_network();
        let (method, steps) = (self.method, self.recipe(trainer).steps);
        if trainer.succession.is_some() {
            trainer.log.note(format!("{method} for up to {steps} more steps, from the old networks"));
            return self.train("predictor", "training", trainer);
        }
        let networks = self.network().2;
        trainer.log.note(format!("{method} on {networks}, for up to {steps} steps, as suits {rows} rows"));
        let usual = self.train("predictor", "training", trainer)?;

        let is_at_risk =
            self.settings.network == TableNetwork::Linear || rare_classes(&self.labels.task).contains(&true);
        let is_ours =
            method.has_contexts() && self.settings.recipe.strength.is_none() && self.table.schema.texts.is_empty();
        if !is_at_risk || !is_ours {
            return Ok(usual);
        }
        // One round is enough to show a clear harm.
        let quick = Self { strength: 0.0, rounds: 1, remembers: false, ..*self };
        let without = quick.train("without-prior", "checking the prior", trainer)?;
        let losses_without = without.results.losses(self.labels, trainer.plan)?;
        // Networks that remember rows are worse on held-out ones by design, whatever the prior does.
        let least_harm = if self.remembers { 0.1 } else { 0.02 } * losses_without.sum();
        let is_harmed = |networks: &FoldEnsemble<Mlp>| -> Result<bool> {
            let harms = networks.results.losses(self.labels, trainer.plan)? - &losses_without;
            let standard_error = (harms.var(0.0) * harms.len() as f64).sqrt();
            Ok(harms.sum() > (2.0 * standard_error).max(least_harm))
        };
        if !is_harmed(&usual)? {
            return Ok(usual);
        }
        self.strength /= 10.0;
        let mut kept = self.train("weaker-prior", "training with a weaker prior", trainer)?;
        if is_harmed(&kept)? {
            self.strength = 0.0;
            kept = if self.rounds == 1 { without } else { self.train("no-prior", "training with no prior", trainer)? };
        }
        trainer
            .log
            .note(format!("the strength is lowered to {}, as more makes the held-out rows worse", self.strength));
        Ok(kept)
    }

    /// `key` names the checkpoints, and `stage` the progress.
    pub(super) fn train(&self, key: &str, stage: &str, trainer: &FoldTrainer) -> Result<FoldEnsemble<Mlp>> {
        let Self { table, labels, ways, rounds, .. } = *self;
        let text_width = table.schema.text_width();
        let succession = trainer.succession;
        let old = succession.map(|succession| OldNetworks::of(succession, &table.schema, &labels.task)).transpose()?;
        let (encoding, network, _) =
            old.as_ref().map_or_else(|| self.network(), |old| (old.encoding, old.network.clone(), String::new()));
        let inputs_of = move |rows: &[usize], _| Ok(table.inputs(rows, encoding));
        let noisy_inputs_of =
            move |rows: &[usize], seed| Ok(with_noisy_text(table.inputs(rows, encoding), text_width, seed));
        let data = move |split: &Split| {
            let mut contexts = predictor_contexts(table, labels, ways, &split.training, encoding);
            if let Some(succession) = succession {
                contexts = with_known_rows(contexts, table, succession.known_among(&split.training), encoding)?;
            }
            Ok(FoldData {
                training: Examples::of_rows(&split.training, labels, noisy_inputs_of),
                held_out: Examples::of_rows(&split.held_out, labels, inputs_of),
                contexts: Some(contexts),
            })
        };
        let spec = EnsembleSpec::single("predictor", Purpose::Predictor, encoding, NetworkSpec::Mlp(network));
        let job = NetworkLearner {
            key,
            // A single network for each held-out row shows no disagreement to calibrate.
            spec: EnsembleSpec { adds_disagreement: rounds > 1, ..spec },
            task: labels.task.clone(),
            recipe: self.recipe(trainer),
            rounds,
            finishes_every_other_round: self.remembers,
            is_small: true,
            start: old.as_ref().map_or(Start::Random, |old| Start::Predecessors(&old.members)),
            data: Box::new(data),
        };
        job.train(stage, trainer)
    }

    /// The form of the inputs, the network, and that in words.
    fn network(&self) -> (Encoding, MlpConfig, String) {
        let plain_width = self.table.schema.width(Encoding::Plain);
        let outputs = self.labels.task.outputs();
        match self.settings.network {
            TableNetwork::Mlp if self.table.is_of_text() => (
                Encoding::Plain,
                text_head(plain_width, outputs),
                format!("networks of one layer of {TEXT_HEAD_WIDTH}"),
            ),
            TableNetwork::Mlp => (
                Encoding::Embedded,
                self.embedded_network(),
                format!("networks of an embedding and 2 layers of {WIDTH}"),
            ),
            TableNetwork::Linear => {
                (Encoding::Plain, MlpConfig::new(plain_width, outputs).with_hidden([]), "linear models".into())
            }
        }
    }

    /// A wide table gets shorter vectors, so that its first layer does not take all the time.
    fn embedded_network(&self) -> MlpConfig {
        let schema = &self.table.schema;
        let columns = embedded_columns(schema);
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

    fn recipe(&self, trainer: &FoldTrainer) -> Recipe {
        let rows = trainer.plan.rows_per_network();
        let steps = (1000.0 * (rows as f64 / 1500.0).sqrt()).max(1500.0);
        let recipe = Recipe {
            method: self.method,
            steps: (steps / 100.0) as usize * 100,
            batch_size: if rows < VERY_MANY_ROWS { 128 } else { 256 },
            learning_rate: if rows < MANY_ROWS { 0.01 } else { 0.006 },
            weight_decay: 0.05,
            tau_theta: 0.0,
            strength: self.strength,
            context_points: 16,
            training_weight: 0.0,
            sigma: 0.01,
            pause_steps: 10,
            patience: if rows < MANY_ROWS { 2.0 } else { 5.0 },
            averages_weights: true,
            clips_gradients: false,
        };
        let recipe = if self.table.is_of_text() { text_recipe(recipe, rows) } else { recipe };
        let recipe = match trainer.succession {
            None => recipe,
            Some(_) if self.table.is_of_text() => Recipe { strength: 0.15, ..recipe.continuing() },
            // On numbers and categories, a firmer prior keeps no more of the old answers, and costs accuracy.
            Some(_) => Recipe { strength: 0.01, ..recipe.continuing() },
        };
        let recipe = recipe.overruled_by(&self.settings.recipe, rows);
        // The penalty is a sum over the outputs, and should not grow with the number of a regression's bins.
        let is_regression = matches!(self.labels.task, AnyTask::Regress(_));
        let share = if is_regression { GAUSSIAN_OUTPUTS as f64 / self.labels.task.outputs() as f64 } else { 1.0 };
        Recipe { strength: share * recipe.strength, ..recipe }
    }
}
