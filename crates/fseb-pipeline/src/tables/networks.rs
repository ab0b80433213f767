//! The networks that are trained on a table: a detector first, and then the predictor.

use std::sync::Arc;

use fseb_decide::{BySubset, Distributions, Uncalibrated, novelty};
use fseb_error::{Error, Result};
use fseb_folds::{FoldEnsemble, FoldTrainer, Succession};
use fseb_inputs::Encoding;
use fseb_message::{Message, message};
use fseb_models::Mlp;
use fseb_prepare::{LabelledTable, Labels, SplitPlan};
use fseb_train::Method;
use ndarray::{Array1, Array2, s};

use super::compact::CompactTable;
use super::contexts::{ContextChoice, candidate_contexts, choose_contexts};
use super::forecasts::{ForecastJob, TableForecasts};
use super::new_keys::NewKeyNetworks;
use super::predictor::{PredictorJob, rounds};
use super::rows::TableRows;
use super::settings::TableSettings;
use super::text_networks::text_contexts;
use crate::detector::DetectorJob;
use crate::frozen::training_neighbours::TrainingNeighbours;

/// A network has at most this many inputs.
const MAX_INPUTS: usize = 50_000;
/// Rows that agree in fewer columns than this may well do so by chance.
const COLUMNS_OF_A_COPY: usize = 5;

pub(crate) struct TableEnsembles {
    pub(super) predictor: FoldEnsemble<Mlp>,
    pub(super) detector: Option<FoldEnsemble<Mlp>>,
    /// The features of the training texts.
    pub(super) neighbours: Option<TrainingNeighbours>,
    pub(super) forecasts: Option<TableForecasts>,
    pub(super) new_keys: Option<NewKeyNetworks>,
}

/// What training on a table starts from.
pub(super) struct TableJob<'a> {
    pub labelled: &'a LabelledTable,
    pub table: &'a Arc<CompactTable>,
    pub labels: &'a Labels,
    pub settings: &'a TableSettings,
    /// The predictor, if it was trained together with the encoder.
    pub tuned_head: Option<&'a FoldEnsemble<Mlp>>,
}

impl<'a> TableJob<'a> {
    pub(super) fn train(&self, trainer: &FoldTrainer) -> Result<TableEnsembles> {
        let table = self.table;
        let has_text = !table.schema.texts.is_empty();
        let mut method = self.settings.recipe.method;
        if method.has_contexts() && !table.has_numbers_or_categories() && !has_text {
            trainer.log.note("no context points, as dates are never unfamiliar and there are no other columns");
            method = Method::PsMap;
        }

        let detector = self.train_detector(trainer)?;
        if let Some(predictor) = self.tuned_head.cloned() {
            let neighbours = self.neighbours(trainer);
            return Ok(TableEnsembles { predictor, detector, neighbours, forecasts: None, new_keys: None });
        }
        let contexts = match &detector {
            Some(detector) => choose_contexts(table, detector, &self.labels.task, self.settings, trainer)?,
            None if method.has_contexts() => text_contexts(table, self.settings, trainer.log),
            None => ContextChoice { ways: candidate_contexts(table, self.settings), strength: 0.0 },
        };
        let rounds = match trainer.succession {
            Some(succession) => Succession::rounds(succession.spec.temperatures.len(), trainer.plan),
            None => self.settings.recipe.repeats * rounds(trainer.plan),
        };
        let remembers = rounds > 1 && self.expects_copies(trainer.plan);
        let Self { labelled, labels, settings, .. } = *self;
        let ContextChoice { ways, strength } = &contexts;
        let mut job = PredictorJob { table, labels, settings, method, ways, strength: *strength, rounds, remembers };
        let predictor = job.train_with_harmless_prior(trainer)?;
        if remembers {
            let why = "as new rows are likely to be copies too";
            trainer.log.note(format!("half of the networks train to the end and remember rows, {why}"));
        }

        let new_keys = NewKeyNetworks::train(labelled, job, &predictor, trainer)?;
        let subjects = self.rows().subjects(new_keys.as_ref().map(|new_keys| &new_keys.plan));
        let forecasts =
            ForecastJob { labelled, job, predictor: &predictor, subjects, key: "predictor" }.run(trainer)?;

        Ok(TableEnsembles { predictor, detector, neighbours: self.neighbours(trainer), forecasts, new_keys })
    }

    pub(super) fn rows(&self) -> TableRows<'a> {
        TableRows { labelled: self.labelled, labels: self.labels, table: self.table }
    }

    /// There are none unless the table has text, and the method has context points.
    pub(super) fn neighbours(&self, trainer: &FoldTrainer) -> Option<TrainingNeighbours> {
        let table = self.table;
        let are_needed = self.settings.recipe.method.has_contexts() && !table.schema.texts.is_empty();
        // The features of text are already centred.
        are_needed.then(|| TrainingNeighbours::new(table.text(), Array1::zeros(table.schema.text_width()), trainer))
    }

    /// There is none unless the table has numbers or categories, and the method has context points. This comes first, and so
    /// also refuses a table that is too wide for any network.
    pub(super) fn train_detector(&self, trainer: &FoldTrainer) -> Result<Option<FoldEnsemble<Mlp>>> {
        let table = self.table;
        let inputs = table.schema.width(Encoding::Plain);
        if inputs > MAX_INPUTS {
            let cause = format!("the columns make {inputs} inputs, and the limit is {MAX_INPUTS}");
            let help = message!["leave out columns with many categories, with ", Message::setting("ignore")];
            return Err(Error::Unfit(Message::from(cause).with_help(help)));
        }
        if !self.settings.recipe.method.has_contexts() || !table.has_numbers_or_categories() {
            return Ok(None);
        }
        let ways = candidate_contexts(table, self.settings);
        let job = DetectorJob {
            encoding: Encoding::Undated,
            width: table.schema.width(Encoding::Undated),
            learning_rate: 0.01,
            familiar: &|rows| Ok(table.inputs(rows, Encoding::Undated)),
            unfamiliar: &|rows| table.sampler(&ways, rows, Encoding::Undated),
        };
        job.train(&self.settings.recipe, trainer).map(Some)
    }

    /// Whether at least one row in 20 is a copy of another, class and all. Splits keep copies together, so early stopping
    /// cannot see what remembering them would gain.
    fn expects_copies(&self, plan: &SplitPlan) -> bool {
        let targets = &self.labels.targets;
        let repeats: Vec<_> = plan.groups.iter().enumerate().filter(|&(row, &first)| row != first).collect();
        let copies = repeats.iter().filter(|&&(row, &first)| targets[row] == targets[first]).count();
        self.labels.task.names().is_some()
            && plan.is_cross_validated()
            && self.table.schema.features.len() >= COLUMNS_OF_A_COPY
            && !self.labelled.dependence.is_of_subjects
            && !self.labelled.dependence.is_oversampled
            && 20 * copies >= targets.len().max(19 * repeats.len())
    }
}

impl TableEnsembles {
    /// Those of [`ensembles`](Self::ensembles), and then any for new keys.
    pub(super) fn all_ensembles(&self) -> impl Iterator<Item = &FoldEnsemble<Mlp>> {
        self.ensembles().chain(self.new_keys.as_ref().map(|new_keys| &new_keys.predictor))
    }

    /// The predictor, and then any detector.
    pub(super) fn ensembles(&self) -> impl Iterator<Item = &FoldEnsemble<Mlp>> {
        [&self.predictor].into_iter().chain(&self.detector)
    }

    /// Predicts compact rows that were made from these held-out rows, each with the folds that held its row out.
    pub(super) fn predict_in_place_of(
        &self,
        rows: &[usize],
        cells: &Array2<f32>,
        table: &CompactTable,
    ) -> Result<Uncalibrated> {
        let predict = |networks: &FoldEnsemble<Mlp>| {
            networks.predict_in_place_of(rows, &table.schema.expand(cells.view(), networks.ensemble.spec.encoding))
        };
        let text = cells.slice(s![.., table.schema.features.len()..]);
        Ok(Uncalibrated {
            novelty: self.detector.as_ref().map(predict).transpose()?.as_ref().map(novelty),
            distances: self.neighbours.as_ref().map(|known| known.distances_in_place_of(rows, text)).transpose()?,
            failed_checks: table.check_numbers(cells),
            ..Uncalibrated::new(predict(&self.predictor)?)
        })
    }

    /// Predicts every row of a cross-validation with each kind of subset of the networks.
    pub(super) fn predict_by_subsets(&self, table: &CompactTable) -> Result<Option<BySubset<Uncalibrated>>> {
        if !self.ensembles().all(FoldEnsemble::has_every_fold) {
            return Ok(None);
        }
        let predict = |networks: &FoldEnsemble<Mlp>| {
            networks.predict_by_subsets(table.cells.nrows(), |rows| table.inputs(rows, networks.ensemble.spec.encoding))
        };
        let predicted = predict(&self.predictor)?;
        let detected = self.detector.as_ref().map(predict).transpose()?;
        let outputs = |subset: fn(&BySubset<Distributions>) -> &Distributions| Uncalibrated {
            novelty: detected.as_ref().map(|detected| novelty(subset(detected))),
            ..Uncalibrated::new(subset(&predicted).clone())
        };
        let held_out = outputs(|all| &all.held_out);
        Ok(Some(BySubset { held_out, few: outputs(|all| &all.few), many: outputs(|all| &all.many) }))
    }
}
