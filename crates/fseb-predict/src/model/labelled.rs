//! All that a model makes of labelled inputs, which is what recalibrating and comparing start from.

use std::path::Path;

use fseb_data::Rows;
use fseb_decide::{Compared, Decider, Distributions, Example, Graded, InputRecord, Reason, Uncalibrated};
use fseb_error::{Error, Result};
use fseb_inputs::{SeenExamples, hash_of_name, row_hashes};
use fseb_message::{counted, listed};
use ndarray::Array2;

use super::loaded::Model;
use crate::input::Input;
use crate::outcome::Outcome;
use crate::predictor::{Batch, Batches, Job, no_labels};
use crate::request::Request;

/// Labelled examples, and what one model made of them. Each list has an entry for each example.
#[derive(Debug)]
#[non_exhaustive]
pub struct Labelled {
    /// The examples, with their predictions.
    pub graded: Vec<Graded>,
    /// What the networks made of them.
    pub outputs: Uncalibrated,
    /// Whether the model has seen each in its training, or another of its group, as far as it knows.
    pub are_seen: Vec<bool>,
    /// The names of the classes or tags that the model lacks.
    pub unknown_classes: Vec<String>,
    /// The distribution of each column, if the model has no record of those of its training.
    pub inputs: InputRecord,
    /// What was left out, in words.
    pub warnings: Vec<String>,
    decider: Decider,
}

impl Model {
    /// Predicts labelled inputs, which are those of [`evaluate`](Self::evaluate), and keeps every example in memory.
    ///
    /// The rows of one value of the column `group` are not independent. Without it, the groups are those of training.
    pub fn label(&self, input: Input, request: &Request, group: Option<&str>) -> Result<Labelled> {
        let job = Job { reads_labels: true, ..self.job(request)? };
        let of_training = self.manifest.config["given"]["group"].as_str();
        let groups = match group {
            Some(name) => Some(input.names(name)?),
            None => of_training.and_then(|name| input.names(name).ok()),
        };
        let key = self.manifest.inputs.schema().and_then(|schema| schema.key.as_ref());
        let decider = job.decider.clone();
        let Batches { notes: warnings, batches, .. } = self.predictor.predict(input, job)?;
        let outputs = Uncalibrated::new(Distributions::zeros((0, decider.task().outputs())));
        let undescribed = self.manifest.inputs.schema().filter(|_| decider.calibrated().usual.record.is_none());
        let mut cells = Array2::zeros((0, self.columns().len()));
        let mut found = Labelled {
            graded: Vec::new(),
            outputs,
            are_seen: Vec::new(),
            unknown_classes: Vec::new(),
            inputs: InputRecord::default(),
            warnings,
            decider,
        };

        let (mut inputs, mut left_out, mut all_hashes) = (0, 0, Vec::new());
        for batch in batches {
            let Batch { outcomes, columns, labels, outputs, hashes, .. } = batch?;
            let labels = labels.ok_or_else(no_labels)?;
            let truths = self.truths_of(&labels, &mut found.unknown_classes);
            let keys = key.map(|key| {
                let of_key =
                    key.features.iter().map(|&feature| &columns[self.manifest.given_columns() + feature].values);
                row_hashes(&Vec::from_iter(of_key), outcomes.len())
            });

            if let Some(schema) = undescribed {
                let values: Vec<_> = columns.iter().map(|column| &column.values).collect();
                cells = cells.chain_rows(schema.compact(&values, hashes.len()))?;
            }

            // The outputs and the hashes are only of the inputs that have a prediction.
            let (mut predicted, mut kept) = (0, Vec::new());
            for (index, outcome) in outcomes.iter().enumerate() {
                inputs += 1;
                let Some(prediction) = outcome.prediction_or_warning(&mut found.warnings) else { continue };
                predicted += 1;
                let is_readable = !matches!(prediction.abstain, Some(Reason::Unreadable { .. }));
                let Some(truth) = truths[index].filter(|_| is_readable) else {
                    left_out += 1;
                    continue;
                };
                let named = groups.as_ref().and_then(|groups| groups.name(inputs - 1));
                let group = named.map(hash_of_name).or(keys.as_ref().map(|keys| keys[index]));
                found.graded.push(Graded {
                    example: example_of(outcome, inputs, input.path()),
                    class: labels.name(index).map(String::from),
                    truth,
                    group: group.unwrap_or(inputs as u64),
                    prediction: prediction.clone(),
                });
                kept.push(predicted - 1);
            }
            all_hashes.extend(kept.iter().map(|&index| hashes[index]));
            outputs.into_iter().try_for_each(|outputs| found.outputs.append(outputs.select(&kept)))?;
        }

        if found.graded.is_empty() {
            return Err(Error::Unfit("no example has a target and can be read".into()));
        }
        if left_out > 0 {
            found.warnings.push(format!(
                "left out {} without a target, or with a cell that cannot be read",
                counted(left_out, "row")
            ));
        }
        found.inputs.histograms = undescribed.map(|schema| schema.histograms(cells.view(), &[])).unwrap_or_default();
        found.are_seen = self.which_are_seen(&all_hashes);
        match of_training.filter(|&name| group.is_none_or(|given| given == name)) {
            Some(name) if groups.is_none() => found.warnings.push(format!(
                "there is no column {name:?}, so these examples may be of groups that the model trained on"
            )),
            Some(_) => {
                let seen_groups = self.manifest.examples.as_ref().map(SeenExamples::groups).unwrap_or_default();
                for (is_seen, graded) in found.are_seen.iter_mut().zip(&found.graded) {
                    *is_seen |= seen_groups.contains(&graded.group);
                }
            }
            None => {}
        }
        Ok(found)
    }

    fn which_are_seen(&self, hashes: &[u64]) -> Vec<bool> {
        let Some(examples) = &self.manifest.examples else { return vec![false; hashes.len()] };
        let are_found: Vec<_> = examples.find(hashes).iter().map(Option::is_some).collect();
        let are_reused = examples.are_reused(are_found.iter().filter(|&&is_found| is_found).count(), hashes.len());
        are_found.into_iter().map(|is_found| is_found && are_reused).collect()
    }

    /// Compares a `new` model with this one, on the same labelled inputs.
    pub fn compare(&self, new: &Self, input: Input, request: &Request) -> Result<Compared> {
        self.label(input, request, None)?.compared_with(&new.label(input, request, None)?)
    }
}

impl Labelled {
    /// Compares what a `new` model made of the same inputs with this.
    pub fn compared_with(&self, new: &Self) -> Result<Compared> {
        if self.decider.task().tags().is_some() != new.decider.task().tags().is_some() {
            return Err(Error::Unfit("one of the models predicts tags, and the other does not".into()));
        }
        if self.decider.task().classes().is_some() != new.decider.task().classes().is_some() {
            return Err(Error::Unfit("one of the models predicts classes, and the other a number".into()));
        }
        let mut compared = Compared::new([&self.decider, &new.decider], [&self.graded, &new.graded])?;
        compared.warnings.clone_from(&new.warnings);
        for (labelled, which) in [(self, "old"), (new, "new")] {
            let seen = labelled.are_seen.iter().filter(|&&is_seen| is_seen).count();
            if seen > 0 {
                let warning = format!(
                    "the {which} model saw {seen} of these examples or their groups in training, which flatters it"
                );
                compared.warnings.push(warning);
            }
            if !labelled.unknown_classes.is_empty() {
                let classes = listed(&labelled.unknown_classes);
                compared.warnings.push(format!(
                    "the {which} model lacks {classes}. Those examples count as its errors, and are left out of the \
                     comparison of log losses"
                ));
            }
        }
        Ok(compared)
    }
}

/// A photo is known by its path from the folder or the table that lists it, and a row by its `number`.
fn example_of(outcome: &Outcome, number: usize, source: Option<&Path>) -> Example {
    let Some(path) = &outcome.path else { return Example::Row(number) };
    let folder = source.and_then(|source| if source.is_dir() { Some(source) } else { source.parent() });
    Example::Photo(folder.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path).to_string_lossy().into())
}
