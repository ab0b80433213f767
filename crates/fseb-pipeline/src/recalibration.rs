//! Fitting the calibration of a model again, on labelled examples that it has never seen.
//!
//! Some of the examples fit the calibration. The others become the model's record, and so set its bounds and give its scores.
//! They have then played no part in the model, which is what the theorem behind a bound on errors asks for.

use fseb_data::{Seed, folds};
use fseb_decide::{
    AnyTask, Branch, Calibration, Decider, Example, Graded, HeldOut, InputRecord, Policy, Record, Summary, Truth,
    Uncalibrated,
};
use fseb_error::{Error, Result};
use fseb_inputs::with_known_spellings;
use fseb_message::{Message, counted, listed, message};
use fseb_predict::{Input, Labelled, Model, Request};
use fseb_prepare::{Labels, Log, RowGroups, SplitPlan, baseline_scores, deciles, name_of, strata_of_tags};
use fseb_report::{ExampleView, ModelReport, interval_coverages};

use crate::pipeline::Pipeline;
use crate::situations::sampling_of;
use crate::summary::warn_of_scores;

/// A calibration needs at least this many fresh examples. Fewer cannot show a coverage of 90%.
const FEWEST_EXAMPLES: usize = 40;
/// From this many examples on, a third fits the calibration, and not a half.
const MANY_EXAMPLES: usize = 900;

/// The fresh examples of one branch of a model. Each list has an entry for each.
struct Fresh<'a> {
    graded: Vec<&'a Graded>,
    outputs: Uncalibrated,
    labels: Labels,
    /// Its training rows fit the calibration, and its held-out rows make the record.
    plan: SplitPlan,
}

impl Pipeline<'_> {
    pub(crate) fn recalibrate(&self, model: &Model, input: Input) -> Result<Model> {
        let Self { config, log, .. } = self;
        let mut saved = model.to_saved()?;
        let task = &saved.manifest.task.clone();
        if saved.calibrated.usual.later.is_some() {
            let cause = message![
                "this model's errors grow with the time since its training, which no fixed calibration can follow"
            ];
            let help = message!["train it on the old and the new rows, with ", Message::setting("from")];
            return Err(Error::Unfit(cause.with_help(help)));
        }
        let labelled = model.label(input, &Request::default(), config.group.as_deref())?;
        labelled.warnings.iter().for_each(|warning| log.warn(warning.clone()));
        let weight_of_training = saved.manifest.config["given"]["weight"].as_str();
        let weights = weights_of(&labelled, input, config.weight.as_deref(), weight_of_training, log)?;
        let usable = usable_examples(&labelled, &weights, task, log);

        // Each branch is fitted on its own examples, if it has enough. The first of those gives the scores and the report.
        let mut refitted = Vec::new();
        if let Some(untested) = saved.calibrated.new_keys.as_ref().filter(|new_keys| !new_keys.is_tested())
            && let rows @ 1.. = usable.iter().filter(|&&row| labelled.outputs.situations[row].has_new_key).count()
        {
            let (rows, key) = (counted(rows, "row"), &untested.key);
            log.warn(format!("left out {rows} with a new {key}, on all of which the model abstains"));
        }
        let new_keys = saved.calibrated.new_keys.as_mut().filter(|new_keys| new_keys.is_tested());
        let which = new_keys.as_ref().map(|new| [format!("known {}", new.key), format!("new {}", new.key)]);
        let branches = [&mut saved.calibrated.usual].into_iter().chain(new_keys.map(|new_keys| &mut new_keys.branch));
        for (index, branch) in branches.enumerate() {
            let has_new_key = index == 1;
            let rows = Vec::from_iter(
                usable.iter().copied().filter(|&row| labelled.outputs.situations[row].has_new_key == has_new_key),
            );
            if rows.len() >= FEWEST_EXAMPLES && branch.later.is_none() {
                let fresh = Fresh::of(&labelled, &rows, &weights, task, Seed::new(config.seed))?;
                refitted.push((has_new_key, fresh.refit(branch, &labelled.inputs, log)?, fresh));
            } else if let Some(which) = &which {
                log.warn(format!(
                    "rows with a {} keep their old calibration, as only {} are here",
                    which[index],
                    rows.len()
                ));
            }
        }
        let Some((_, _, fresh)) = refitted.first() else {
            let examples = usable.len();
            return Err(Error::Unfit(message![
                "recalibrating needs at least {FEWEST_EXAMPLES} fresh examples of one kind, and there are {examples} in all"
            ]));
        };

        let decision = with_known_spellings(model.decision().clone().overruled_by(config.decision()), task);
        let decider = Decider::of(task.clone(), saved.calibrated.clone())?.deciding(decision)?;
        let mut summary = Summary::default();
        for (has_new_key, held_out, _) in &refitted {
            let name = which.as_ref().map(|which| which[usize::from(*has_new_key)].clone());
            summary
                .situations
                .push((name.unwrap_or_default(), decider.score_situation(*has_new_key, false, held_out.clone())?));
        }
        summary.scores = summary.situations.remove(0).1;
        summary.baseline = baseline_scores(&fresh.labels, &fresh.plan, &fresh.plan.held_out);
        summary.importance = std::mem::take(&mut saved.manifest.summary.importance);
        let (has_new_key, mut held_out) = (refitted[0].0, refitted[0].1.clone());
        let of_branch = decider.of_branch(has_new_key)?;
        of_branch.decide_held_out(&mut held_out.predictions);
        warn_of_scores(&of_branch, &fresh.labels, &fresh.plan, &held_out, log)?;
        Summary { notes: summary.notes, warnings: summary.warnings, .. } = log.summary();

        let source = input.path().map_or("fresh examples".into(), |path| name_of(path).display().to_string());
        let of_photos = if task.tags().is_some() { "the tags of photos" } else { "the classes of photos" };
        let title = format!("{}, calibrated on {source}", model.target().unwrap_or(of_photos));
        let report = fresh.report(title, &of_branch, &summary, &held_out, &saved.manifest.config)?;
        if !has_new_key && let Some(given) = saved.manifest.config["given"].as_object_mut() {
            // An audit then names the rows as those of this file.
            given.insert("validation".into(), source.into());
        }
        (saved.manifest.summary, saved.manifest.decision) = (summary, decider.decision().clone());
        saved.manifest.fingerprint.clear();
        let model = saved.build(&self.device)?.with_report(&report);
        self.destination.iter().try_for_each(|destination| destination.save(&model))?;
        Ok(model)
    }
}

/// The weight of each example, from the column that is `named`, or else from that `of_training` if the table has it.
fn weights_of(
    labelled: &Labelled,
    input: Input,
    named: Option<&str>,
    of_training: Option<&str>,
    log: &Log,
) -> Result<Vec<f64>> {
    let numbers = named.map(|name| input.numbers(name)).transpose()?;
    let numbers = numbers.or_else(|| input.numbers(of_training?).ok());
    if let Some(name) = of_training.filter(|_| numbers.is_none()) {
        log.warn(format!("training had weights in {name:?}, but these examples have none, and all count the same"));
    }
    let weight = |graded: &Graded| match (&numbers, &graded.example) {
        (Some(numbers), &Example::Row(number)) => Some(numbers.number(number - 1))
            .filter(|weight| (0.0..1e100).contains(weight))
            .ok_or_else(|| Error::Unfit(message!["the weight of row {number} must be a number from 0 on"])),
        _ => Ok(1.0),
    };
    labelled.graded.iter().map(weight).collect()
}

/// The indices of the examples that can calibrate. A warning says why any other cannot.
fn usable_examples(labelled: &Labelled, weights: &[f64], task: &AnyTask, log: &Log) -> Vec<usize> {
    let is_unknown = |row: usize| task.lacks(labelled.graded[row].truth);
    let rows = 0..labelled.graded.len();
    if let unknown @ 1.. = rows.clone().filter(|&row| is_unknown(row)).count() {
        let (examples, classes) = (counted(unknown, "example"), listed(&labelled.unknown_classes));
        let kind = if task.tags().is_some() { "with tags" } else { "of classes" };
        log.warn(message![
            "left out {examples} {kind} that the model lacks, for which no promise holds: {classes}. To learn them, train with ",
            Message::setting("from")
        ]);
    }
    if let seen @ 1.. = labelled.are_seen.iter().filter(|&&is_seen| is_seen).count() {
        log.warn(format!(
            "left out {} that the model has seen in its training, or whose group it has",
            counted(seen, "example")
        ));
    }
    rows.filter(|&row| !is_unknown(row) && !labelled.are_seen[row] && weights[row] > 0.0).collect()
}

impl<'a> Fresh<'a> {
    fn of(labelled: &'a Labelled, rows: &[usize], weights: &[f64], task: &AnyTask, seed: Seed) -> Result<Self> {
        let graded: Vec<_> = rows.iter().map(|&row| &labelled.graded[row]).collect();
        let truths: Vec<_> = graded.iter().map(|graded| graded.truth).collect();
        let strata = match task {
            AnyTask::Classify(_) => truths.iter().map(|truth| truth.class()).collect(),
            AnyTask::Regress(_) => deciles(&Vec::from_iter(truths.iter().map(|truth| truth.number()))),
            AnyTask::Tags(_) => strata_of_tags(&Vec::from_iter(truths.iter().map(|truth| truth.tags()))),
        };
        let mut groups = RowGroups::new(rows.len());
        groups.join(graded.iter().map(|graded| Some(graded.group)));
        let groups = groups.of_rows();

        let parts =
            folds(&groups, &strata, if rows.len() < MANY_EXAMPLES { 2 } else { 3 }, seed.fork("recalibrate", 0))?;
        let plan = SplitPlan::cross_validation(strata, groups, seed)?.holding_out(|row| parts[row] > 0, seed)?;
        Ok(Self {
            graded,
            outputs: labelled.outputs.select(rows),
            labels: Labels { task: task.clone(), targets: truths.iter().map(|&truth| task.target(truth)).collect() },
            plan: plan.with_weights(&Vec::from_iter(rows.iter().map(|&row| weights[row]))),
        })
    }

    fn truths_of(&self, rows: &[usize]) -> Vec<Truth> {
        rows.iter().map(|&row| self.graded[row].truth).collect()
    }

    /// Gives the branch a new calibration and record, and returns the predictions of that record. A branch that had none gets
    /// the description of these `inputs`.
    fn refit(&self, branch: &mut Branch, inputs: &InputRecord, log: &Log) -> Result<HeldOut> {
        let (task, fitting, recorded) = (&self.labels.task, self.plan.training(), &self.plan.held_out);
        log.note(format!(
            "{} fresh examples fit the calibration, and {} set its bounds and score it",
            fitting.len(),
            recorded.len()
        ));
        let weights: Vec<_> = fitting.iter().map(|&row| self.plan.weight(row)).collect();
        let (outputs, rule) = (self.outputs.select(fitting), branch.calibration.rule());
        branch.calibration = Calibration::fit_weighted(task, &outputs, &self.truths_of(fitting), &weights, rule)?;

        let predictions = branch.calibration.predict(task, &self.outputs.select(recorded), &Policy::default())?;
        let held_out = HeldOut::new(predictions, self.truths_of(recorded));
        let examples = recorded.iter().map(|&row| self.graded[row].example.clone()).collect();
        let inputs = branch.record.take().map_or_else(|| inputs.clone(), |record| record.inputs);
        branch.record = Some(Record::new(examples, &held_out, inputs)?.with_sampling(&sampling_of(&self.plan)));
        Ok(held_out)
    }

    fn report(
        &self,
        title: String,
        decider: &Decider,
        summary: &Summary,
        held_out: &HeldOut,
        config: &serde_json::Value,
    ) -> Result<String> {
        let (task, recorded) = (decider.task(), &self.plan.held_out);
        let predict = |policy: &Policy| decider.calibration().predict(task, &self.outputs.select(recorded), policy);
        let cells = Box::new(|index: usize| vec![self.graded[recorded[index]].example.to_string()]);
        let report = ModelReport {
            title,
            decider,
            summary,
            settings: serde_json::to_string_pretty(config)?,
            held_out,
            learning_curves: Vec::new(),
            linear_losses: None,
            interval_coverages: interval_coverages(task, held_out, predict).map_err(Error::other)?,
            reactions: Vec::new(),
            examples: ExampleView::Rows { header: vec!["Example".into()], cells, columns_left_out: 0 },
        };
        report.html().map_err(Error::other)
    }
}
