//! The stages that take any kind of data to a saved model. [`Pipeline::run`] lists them.

use std::path::PathBuf;
use std::sync::Arc;

use burn::tensor::Device;
use fseb_data::Seed;
use fseb_decide::{
    AnyTask, Calibrated, CrossFit, Decider, HeldOut, HeldOutLabel, Policy, Record, Summary, Uncalibrated, finite_mean,
    resample_for_scores,
};
use fseb_error::{Error, Result};
use fseb_folds::{
    Destination, FoldResults, FoldTrainer, History, Predecessor, Succession, finished_model, open_checkpoints,
};
use fseb_inputs::{SeenExamples, with_known_spellings};
use fseb_predict::{Manifest, Model, SavedModel, locate};
use fseb_prepare::{FOLDS, Labels, Log, OldExamples, SplitPlan, baseline_scores, seen_examples};
use fseb_report::{ModelReport, Reaction, interval_coverages};
use fseb_train::Cluster;
use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::input_kind::{Comparisons, Corrupted, EncodedData, LabelledData, Reported, Trained};
use crate::situations::{HeldOutSituations, sampling_of};
use crate::summary::warn_of_scores;

pub(crate) struct Pipeline<'a> {
    /// The settings as they were given. They are only recorded here, since each kind of input has checked its own.
    pub config: Config,
    /// This device has autodiff.
    pub device: Device,
    pub cluster: &'a dyn Cluster,
    pub log: Log<'a>,
    /// Only rank 0 has a destination.
    pub destination: Option<Destination>,
    /// The model to go on from.
    pub old: Option<Arc<Predecessor>>,
}

impl Pipeline<'_> {
    pub(crate) fn run<D: LabelledData>(&self, mut data: D) -> Result<Model> {
        let Self { device, log, .. } = self;
        let destination = self.destination.as_ref();
        let seed = Seed::new(self.config.seed);

        // Split and encode.
        let plan = data.split(seed, log)?;
        let mut data = data.encode(&plan, log)?;
        let decision = with_known_spellings(self.config.decision(), &data.labels().task);
        decision.check(&data.labels().task)?;

        let hashes = data.hashes();
        let has_validation = self.config.validation.is_some();
        let old_examples = match &self.old {
            Some(old) => OldExamples::find(old.manifest.examples.as_ref(), &hashes, has_validation, log)?,
            None => None,
        };

        // Pick up where an earlier run of this training stopped.
        let fingerprint = self.fingerprint(data.digest(&plan)?)?;
        if let Some(model) = finished_model(destination, &fingerprint, self.cluster, device)? {
            log.note_without_keeping("this training has already finished");
            return Ok(model);
        }
        let checkpoints = open_checkpoints(destination, &fingerprint, self.cluster, log)?;

        // Compute the features of a frozen encoder, and keep the near-copies that they show on one side of each split.
        let trainer = FoldTrainer { plan: &plan, seed, device, checkpoints: &checkpoints, log, succession: None };
        let mut plan = data.embed(&trainer)?.unwrap_or_else(|| plan.clone());
        if let Some(old_examples) = &old_examples {
            plan = old_examples.restrict(&plan, has_validation, seed, log)?;
        }

        // Fit the folds, and predict each held-out example with those that did not train on it.
        let succession =
            self.old.as_deref().map(|old| Succession::new(old, data.labels(), old_examples.as_ref(), &hashes));
        let trainer = FoldTrainer { plan: &plan, succession: succession.as_ref(), ..trainer };
        let trained = data.train(&trainer)?;
        let outputs = trained.out_of_fold(&plan)?;
        let Comparisons { linear_losses, importance } = trained.compare(&trainer)?;

        // Calibrate, and decide.
        let labels = data.labels();
        let task = &labels.task;
        let held_out_labels = labels.of_held_out(&plan.held_out, &plan);
        let fit = calibrate(&trained, task, &plan, &outputs, &held_out_labels)?;
        let predict_held_out = |policy: &Policy| fit.predict(&outputs, &held_out_labels, policy);
        let truths: Vec<_> = held_out_labels.iter().map(|label| label.truth).collect();
        let mut held_out = HeldOut::new(predict_held_out(&Policy::default())?, truths);

        let saved = trained.save(log)?;
        let examples = plan.held_out.iter().map(|&row| trained.example(row)).collect();
        let record = Record::new(examples, &held_out, saved.record)?.with_sampling(&sampling_of(&plan));
        let mut calibrated = Calibrated::new(fit.of_model.clone(), Some(record));
        let situations = trained.situations(&plan, &outputs)?;
        let situations = HeldOutSituations::calibrate(situations, labels, trained.uncertainty_rule(), &mut calibrated)?;
        let decider = Decider::of(task.clone(), calibrated.clone())?.deciding(decision)?;
        decider.decide_held_out(&mut held_out.predictions);

        // Score, and warn of what the scores show.
        let mut summary = Summary::default();
        summary.scores = decider.score_held_out(&held_out)?;
        summary.situations = situations.score(&decider, &summary.scores, log)?;
        summary.baseline = baseline_scores(labels, &plan, &plan.held_out);
        let weights: Vec<_> = held_out_labels.iter().map(|label| label.weight).collect();
        let by_weight = resample_for_scores(&weights);
        let scores_of = |losses: &Vec<f64>| {
            task.scores_of_loss(losses.len(), finite_mean(by_weight.iter().map(|&index| losses[index])))
        };
        summary.linear = linear_losses.as_ref().map(scores_of);
        summary.importance = importance;
        warn_of_scores(&decider, labels, &plan, &held_out, log)?;
        trained.warn_of_perfect_scores(&summary, log);
        Summary { notes: summary.notes, warnings: summary.warnings, .. } = log.summary();

        // Report.
        let results = trained.results();
        let config = self.recorded_config(&results);
        let report = ModelReport {
            title: trained.title()?,
            decider: &decider,
            summary: &summary,
            settings: serde_json::to_string_pretty(&config)?,
            held_out: &held_out,
            learning_curves: results
                .iter()
                .take(1)
                .flat_map(|predictor| predictor.histories())
                .map(History::learning_curve)
                .collect(),
            linear_losses: linear_losses.as_deref(),
            interval_coverages: interval_coverages(task, &held_out, predict_held_out).map_err(Error::other)?,
            reactions: reactions(&trained, &trainer, &fit, labels, &held_out)?,
            examples: trained.example_view(&plan.held_out, &summary.importance),
        };
        let report = report.html().map_err(Error::other)?;

        // Build the model from its saved form.
        let seen = |plan, results: &FoldResults, of_old: Option<&SeenExamples>| {
            let examples = seen_examples(&hashes, plan, &Vec::from_iter(results.folds.iter().map(|fold| &fold.split)));
            of_old.into_iter().fold(examples.with_groups(&data.group_names()), SeenExamples::after)
        };
        let old = self.old.as_ref().map(|old| &old.manifest);
        let of_old = [old.and_then(|old| old.examples.as_ref()), old.and_then(|old| old.examples_of_new_keys.as_ref())];
        let manifest = Manifest {
            examples: results.first().map(|predictor| seen(&plan, predictor, of_old[0])),
            examples_of_new_keys: trained.of_new_keys().map(|(plan, results)| seen(plan, results, of_old[1])),
            given: saved.given,
            pretrained_commit: saved.pretrained.as_ref().and_then(|source| source.commit.clone()),
            pretrained: saved.pretrained.map(|source| source.name),
            summary,
            config,
            fingerprint,
            photo_columns: saved.photo_columns,
            encoder: saved.encoder,
            decision: decider.decision().clone(),
            ..Manifest::new(task.clone(), saved.inputs, saved.ensembles)
        };
        let model = SavedModel::new(manifest, calibrated, saved.weights).build(device)?;
        let model = model.with_report(&report);

        // Save.
        if let Some(destination) = destination {
            destination.save(&model)?;
        }
        checkpoints.remove()?;
        Ok(model)
    }

    /// The folder for large temporary files. It is beside the model, since the system's own may be in memory.
    pub(crate) fn scratch_folder(&self) -> Result<PathBuf> {
        match &self.destination {
            Some(destination) => Ok(locate(&destination.folder)?.parent),
            None => Ok(std::env::temp_dir()),
        }
    }

    /// Adds the settings to the digest of the data, and checks that every rank has the same result.
    fn fingerprint(&self, mut digest: Sha256) -> Result<String> {
        // The digest already covers the validation data, wherever that is now.
        digest.update(serde_json::to_vec(&Config { validation: None, from: None, ..self.config.clone() })?);
        if let Some(old) = &self.old {
            digest.update(old.weights.to_safetensors().map_err(Error::other)?);
        }
        let fingerprint = hex::encode(digest.finalize());
        if self.cluster.broadcast(fingerprint.clone().into()).map_err(Error::other)? != fingerprint.as_bytes() {
            return Err(Error::Unfit("this process has other data or settings than rank 0".into()));
        }
        Ok(fingerprint)
    }

    /// The settings as they were given, and the recipe of each learner by its name.
    fn recorded_config(&self, results: &[&FoldResults]) -> serde_json::Value {
        let recipes: serde_json::Map<_, _> = results.iter().map(|one| (one.name.clone(), one.recipe.clone())).collect();
        serde_json::json!({ "given": self.config.without_folders(), "recipes": recipes })
    }
}

fn calibrate<'a>(
    trained: &impl Trained,
    task: &'a AnyTask,
    plan: &SplitPlan,
    outputs: &Uncalibrated,
    labels: &[HeldOutLabel],
) -> Result<CrossFit<'a>> {
    let mut fit = CrossFit::new(task, outputs, labels, trained.uncertainty_rule())?;
    if !plan.is_cross_validated() {
        return Ok(fit);
    }

    // A new row gets the mean of the members of all folds, and a held-out row that of one fold in `FOLDS`. The part of a
    // squared error that comes from the draw of the folds shrinks by that factor, and the scores become steadier.
    if let Some(predictor) = trained.results().first().filter(|predictor| predictor.rounds > 1) {
        let savings = predictor.variance_between_rounds(&plan.held_out)? * (1.0 - 1.0 / FOLDS as f64);
        fit.of_model.narrow(task, &outputs.distributions, &savings.to_vec())?;
    }
    if let Some(mut by_subset) = trained.predict_by_subsets()? {
        by_subset.held_out.failed_checks.clone_from(&outputs.failed_checks);
        by_subset.held_out.distances.clone_from(&outputs.distances);
        fit.of_model.allow_for_steadier_scores(task, by_subset)?;
    }
    Ok(fit)
}

/// How the model reacts to each way of corrupting the held-out examples.
fn reactions(
    trained: &impl Reported,
    trainer: &FoldTrainer,
    fit: &CrossFit,
    labels: &Labels,
    held_out: &HeldOut,
) -> Result<Vec<Reaction>> {
    let mut reactions = Vec::new();
    for Corrupted { description, rows, outputs } in trained.corrupt(trainer)? {
        let predictions = fit.predict(&outputs, &labels.of_held_out(&rows, trainer.plan), &Policy::default())?;
        reactions.push(Reaction::new(description, &held_out.predictions, &predictions).map_err(Error::other)?);
    }
    Ok(reactions)
}
