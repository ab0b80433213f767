//! The stages that take any kind of data to a saved model. [`Pipeline::run`] lists them.

use std::path::PathBuf;

use burn::tensor::Device;
use fseb_data::Seed;
use fseb_train::Cluster;
use sha2::{Digest, Sha256};

use super::baseline::baseline_scores;
use super::calibration_fit::{CalibrationFit, OutOfFold};
use super::config::Config;
use super::destination::Destination;
use super::folds::trainer::FoldTrainer;
use super::input_kind::{EncodedData, LabelledData, SavedNetworks};
use super::log::Log;
use super::report::corruptions::Reaction;
use super::report::figures::interval_coverages;
use super::report::held_out::HeldOut;
use super::report::page::ReportPage;
use super::resume;
use super::splits::SplitPlan;
use super::summary::{scores_of_losses, warn_of_scores};
use crate::calibration::Uncalibrated;
use crate::decision::rule::Rule;
use crate::error::{Error, Result};
use crate::format::bytes::{SavedModel, hex};
use crate::format::folder::locate;
use crate::format::manifest::{Manifest, Summary};
use crate::model::Model;
use crate::prediction::Policy;
use crate::record::Record;
use crate::score_tally::ScoreTally;
use crate::task::Task;

pub(super) struct Pipeline<'a> {
    /// The settings as they were given. They are only recorded here, since each kind of input has checked its own.
    pub config: Config,
    /// This device has autodiff.
    pub device: Device,
    pub cluster: &'a dyn Cluster,
    pub log: Log<'a>,
    /// Only rank 0 has a destination.
    pub destination: Option<Destination>,
}

impl Pipeline<'_> {
    pub(super) fn run<D: LabelledData>(&self, data: D) -> Result<Model> {
        let Self { device, log, .. } = self;
        let destination = self.destination.as_ref();
        let seed = Seed::new(self.config.seed);

        // Split and encode.
        let plan = data.split(seed, log)?;
        let mut data = data.encode(&plan, log)?;
        let task = data.labels().task.clone();
        let decision = self.config.decision();
        decision.check(&task, log.wording)?;

        // Pick up where an earlier run of this training stopped.
        let fingerprint = self.fingerprint(data.digest(&plan)?, &plan)?;
        if let Some(model) = resume::finished_model(destination, &fingerprint, self.cluster, device)? {
            log.note_without_keeping("this training has already finished");
            return Ok(model);
        }
        let checkpoints = resume::open_checkpoints(destination, &fingerprint, self.cluster, log)?;

        // Compute the features of a frozen encoder, and keep the near-copies that they show on one side of each split.
        let regrouped = data.embed(&FoldTrainer { plan: &plan, seed, device, checkpoints: &checkpoints, log })?;
        let plan = regrouped.unwrap_or(plan);

        // Train the folds, and predict each held-out example with those that did not train on it.
        let trainer = FoldTrainer { plan: &plan, seed, device, checkpoints: &checkpoints, log };
        let networks = data.train(&trainer)?;
        let outputs = predict_out_of_fold(&data, &networks, &plan)?;
        let linear_losses = data.linear_losses(&trainer)?;

        // Calibrate and score.
        let fit = calibrate(&data, &networks, &plan, &outputs)?;
        let policy = Policy::default();
        let mut held_out = HeldOut::new(data.labels(), &plan.held_out, fit.predict_held_out(&outputs, &policy)?);
        let examples = plan.held_out.iter().map(|&row| data.example(row)).collect();
        let record =
            Record::new(examples, &held_out.predictions, held_out.truths.clone(), data.input_record(&networks));
        let rule = Rule::new(decision.clone(), &task, Some(&record), log.wording)?;
        rule.apply(&mut held_out.predictions, &policy, 1.0);
        let SavedNetworks { inputs, pretrained, photo_columns, encoder, ensembles, weights } =
            data.save(&networks, log)?;
        let measured = Summary {
            scores: ScoreTally::of(&rule, &held_out.predictions, &held_out.truths)?.scores()?,
            baseline: baseline_scores(data.labels(), &plan, &plan.held_out),
            linear: linear_losses.as_ref().map(|losses| scores_of_losses(&task, losses)),
            importance: data.importance(&networks, &trainer)?,
            ..Summary::default()
        };
        let summary = self.with_warnings(measured, &data, &plan, &fit, &held_out, &rule)?;

        // Build the model from its saved form.
        let config =
            serde_json::json!({ "given": self.config.without_folders(), "recipes": recipes::<D::Encoded>(&networks)? });
        let manifest = Manifest {
            task,
            inputs,
            pretrained_commit: pretrained.as_ref().and_then(|source| source.commit.clone()),
            pretrained: pretrained.map(|source| source.name),
            ensembles,
            summary,
            config,
            fingerprint,
            photo_columns,
            encoder,
            decision,
            policy: None,
        };
        let calibration = fit.of_model.clone();
        let model = Model::build(SavedModel { manifest, calibration, record: Some(record), weights }, device)?
            .with_wording(log.wording);

        // Report.
        let mut reactions = Vec::new();
        for corrupted in data.corrupt(&networks, &trainer)? {
            let predictions = fit.predict_held_out(&corrupted.outputs, &policy)?;
            reactions.push(Reaction::new(corrupted.description, &held_out.predictions, &predictions)?);
        }
        let page = ReportPage {
            title: data.title()?,
            model: &model,
            held_out: &held_out,
            predictor: D::Encoded::predictor(&networks),
            linear_losses: linear_losses.as_deref(),
            interval_coverages: interval_coverages(&model.manifest.task, &held_out, |policy| {
                fit.predict_held_out(&outputs, policy)
            })?,
            reactions,
            examples: data.example_view(&model.summary().importance),
        };
        let report = page.html()?;
        let model = model.with_report(&report);

        // Save.
        if let Some(destination) = destination {
            destination.save(&model)?;
        }
        checkpoints.remove()?;
        Ok(model)
    }

    /// The folder for large temporary files. It is beside the model, since the system's own may be in memory.
    pub(super) fn scratch_folder(&self) -> Result<PathBuf> {
        match &self.destination {
            Some(destination) => Ok(locate(&destination.folder)?.parent),
            None => Ok(std::env::temp_dir()),
        }
    }

    /// Adds the settings to the digest of the data, and checks that every rank has the same result.
    fn fingerprint(&self, mut digest: Sha256, plan: &SplitPlan) -> Result<String> {
        // Checkpoints from when such groups were split between the scoring parts hold predictions that flatter the scores.
        if plan.has_few_groups() {
            digest.update("whole groups");
        }
        // The digest already covers the validation data, wherever that is now.
        digest.update(serde_json::to_vec(&Config { validation: None, ..self.config.clone() })?);
        let fingerprint = hex(digest);
        if self.cluster.broadcast(fingerprint.clone().into())? != fingerprint.as_bytes() {
            return Err(Error::Unfit("this process has other data or settings than rank 0".into()));
        }
        Ok(fingerprint)
    }

    /// Warns of what the held-out predictions show, and adds all that was said to their scores.
    fn with_warnings(
        &self,
        measured: Summary,
        data: &impl EncodedData,
        plan: &SplitPlan,
        fit: &CalibrationFit,
        held_out: &HeldOut,
        rule: &Rule,
    ) -> Result<Summary> {
        fit.of_model.notes().into_iter().for_each(|note| self.log.note(note));
        let shortfalls = fit.of_model.shortfalls(&data.labels().task, &Policy::default());
        shortfalls.iter().chain(&rule.shortfall).for_each(|shortfall| self.log.warn(shortfall));
        warn_of_scores(data.labels(), plan, held_out, &self.log)?;
        data.warn_of_perfect_scores(&measured, &self.log);
        let Summary { notes, warnings, .. } = self.log.summary();
        Ok(Summary { notes, warnings, ..measured })
    }
}

fn predict_out_of_fold<E: EncodedData>(data: &E, networks: &E::Networks, plan: &SplitPlan) -> Result<OutOfFold> {
    let rows = plan.held_out.to_vec();
    let distributions = E::predictor(networks).out_of_fold(&rows)?;
    let novelty = match E::detector(networks) {
        Some(results) => Some(E::novelty(&results.out_of_fold(&rows)?)),
        None => None,
    };
    let distances = data.distances(networks, &rows)?;
    let failed_checks = data.check_held_out(plan);
    Ok(OutOfFold { rows, outputs: Uncalibrated { distributions, novelty, distances, failed_checks } })
}

fn calibrate<'a, E: EncodedData>(
    data: &'a E,
    networks: &E::Networks,
    plan: &'a SplitPlan,
    held_out: &OutOfFold,
) -> Result<CalibrationFit<'a>> {
    let task = &data.labels().task;
    let mut fit = CalibrationFit::new(held_out, data.labels(), plan, data.uncertainty_rule())?;
    if !plan.is_cross_validated() {
        return Ok(fit);
    }
    // A new row is predicted by more networks than a held-out one was.
    let predictor = E::predictor(networks);
    if matches!(task, Task::Regress { .. }) && predictor.rounds > 1 {
        fit.allow_for_smaller_errors(held_out, predictor.variance_between_rounds(&held_out.rows)?);
    }
    if let Some(mut by_subset) = data.predict_by_subsets(networks)? {
        by_subset.held_out.failed_checks.clone_from(&held_out.outputs.failed_checks);
        by_subset.held_out.distances.clone_from(&held_out.outputs.distances);
        fit.of_model.allow_for_steadier_scores(task, by_subset)?;
    }
    Ok(fit)
}

/// The recipe of each ensemble that was trained, by its name.
fn recipes<E: EncodedData>(networks: &E::Networks) -> Result<serde_json::Map<String, serde_json::Value>> {
    let mut recipes = serde_json::Map::new();
    for results in [E::predictor(networks)].into_iter().chain(E::detector(networks)) {
        recipes.insert(results.spec.name.clone(), serde_json::to_value(results.recipe)?);
    }
    Ok(recipes)
}
