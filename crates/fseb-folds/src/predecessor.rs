//! The older model that a training goes on from.

use fseb_data::Seed;
use fseb_decide::{AnyTask, Numbers, Tags, Target};
use fseb_error::{Error, Result};
use fseb_message::{Message, listed, message};
use fseb_models::Weights;
use fseb_predict::{EnsembleSpec, Manifest, Purpose, SavedModel};
use fseb_prepare::{FOLDS, Labels, Log, OldExamples, SplitPlan};
use fseb_pretrained::Source;
use fseb_table::CategoryIndex;
use ndarray::Axis;

/// The prior pulls on the output of a new class with at most this strength, since the old model knows nothing of it.
const STRENGTH_ON_NEW_CLASS: f64 = 0.001;

/// A model that a training goes on from.
pub struct Predecessor {
    /// Its description.
    pub manifest: Manifest,
    /// The weights of all its networks.
    pub weights: Weights,
}

/// A predecessor, beside the data of its successor.
#[derive(Clone)]
pub struct Succession<'a> {
    /// The older model.
    pub old: &'a Predecessor,
    /// The old networks that are gone on from.
    pub spec: &'a EnsembleSpec,
    /// The hash of each row.
    hashes: &'a [u64],
    /// Whether each row shows what the old model knew, so that the new one is to answer near it as before.
    pub are_known: Vec<bool>,
    /// For each output, the old one that meant the same.
    outputs: Vec<Option<usize>>,
}

impl Predecessor {
    /// Refuses a model that has no networks.
    pub fn new(SavedModel { manifest, weights, .. }: SavedModel) -> Result<Self> {
        if manifest.given.is_some() {
            let from = Message::setting("from");
            return Err(Error::Setting(message![
                from,
                " needs networks, and that model only calibrates given predictions"
            ]));
        }
        Ok(Self { manifest, weights })
    }

    /// Refuses to predict a column that the old networks read.
    pub fn check_target(&self, target: &str) -> Result<()> {
        match self.manifest.inputs.schema().filter(|schema| schema.columns().any(|column| column.name == target)) {
            Some(schema) => {
                Err(Error::Setting(format!("the old model predicts {:?}, and reads {target:?}", schema.target).into()))
            }
            None => Ok(()),
        }
    }

    /// Where its pretrained weights came from.
    pub fn source(&self) -> Source {
        Source {
            name: self.manifest.pretrained.clone().unwrap_or_default(),
            commit: self.manifest.pretrained_commit.clone(),
        }
    }

    /// The ensemble that predicts its target.
    pub fn predictor(&self) -> &EnsembleSpec {
        self.manifest.ensemble_for(Purpose::Predictor).expect("a model without given predictions has a predictor")
    }

    /// For each output of `task`, the old output that meant the same.
    pub fn outputs_of(&self, task: &AnyTask) -> Vec<Option<usize>> {
        let old = &self.manifest.task;
        let index = CategoryIndex::new(old.names().unwrap_or_default());
        match task.names() {
            Some(classes) => classes.iter().map(|class| index.find(class)).collect(),
            None => (0..task.outputs()).map(|output| (output < old.outputs()).then_some(output)).collect(),
        }
    }

    /// Says which classes or tags have come and gone. A number keeps its old scale and bins, and a tag its old base rate,
    /// since the old outputs are relative to those.
    pub fn adapt(&self, labels: Labels, log: &Log) -> Labels {
        if let Some((old, new)) = self.manifest.task.names().zip(labels.task.names()) {
            let lacking = |classes: &'_ [String], others| {
                let index = CategoryIndex::new(others);
                Vec::from_iter(classes.iter().filter(|class| index.find(class).is_none()).cloned())
            };
            if let added @ [_, ..] = &lacking(new, old)[..] {
                let kind = if labels.task.tags().is_some() { "tags" } else { "classes" };
                log.note(format!("new {kind}: {}", listed(added)));
            }
            if let gone @ [_, ..] = &lacking(old, new)[..] {
                log.warn(format!("the data has no example of {}, which the new model will never answer", listed(gone)));
            }
        }
        if let (AnyTask::Tags(old), AnyTask::Tags(new)) = (&self.manifest.task, &labels.task) {
            let pairs = self.outputs_of(&labels.task).into_iter().zip(&new.base_rates);
            let base_rates = pairs.map(|(tag, &of_new)| tag.map_or(of_new, |tag| old.base_rates[tag])).collect();
            return Labels { task: AnyTask::Tags(Tags { tags: new.tags.clone(), base_rates }), ..labels };
        }
        let (AnyTask::Regress(old), AnyTask::Regress(new)) = (&self.manifest.task, &labels.task) else { return labels };
        let mut bins = new.bins.clone();
        if let Some((bins, old)) = bins.as_mut().zip(old.bins.as_ref()) {
            bins.bins.clone_from(&old.bins);
        }
        let task = AnyTask::Regress(Numbers { bins, ..old.clone() });
        Labels { targets: labels.targets.iter().map(|target| task.target(target.truth())).collect(), task }
    }

    /// The weights of each member of one of its ensembles, with a head for `task`. A new class begins at its base rate.
    pub fn members(&self, spec: &EnsembleSpec, task: &AnyTask) -> Result<Vec<Weights>> {
        let outputs = self.outputs_of(task);
        let mean = task.prior_mean().unwrap_or_else(|| vec![0.0; outputs.len()]);
        let with_new_head = |member: usize| {
            let mut weights = self.weights.under(&spec.prefix(member, 0));
            let head = if weights.get("fc.weight").is_some() { "fc" } else { "head" };
            weights.rearrange(&format!("{head}.weight"), Axis(0), &outputs, |_| 0.0).map_err(Error::other)?;
            let base_rate = |output: usize| mean[output] as f32;
            weights.rearrange(&format!("{head}.bias"), Axis(0), &outputs, base_rate).map_err(Error::other)?;
            Ok(weights)
        };
        (0..spec.temperatures.len()).map(with_new_head).collect()
    }
}

impl<'a> Succession<'a> {
    /// A row is known if the old model had its class or all its tags, and had the row itself as far as it can tell.
    pub fn new(old: &'a Predecessor, labels: &Labels, examples: Option<&OldExamples>, hashes: &'a [u64]) -> Self {
        let outputs = old.outputs_of(&labels.task);
        let is_known = |(row, target): (usize, &Target)| {
            let mut named = target.class().into_iter().chain(target.truth().tags().iter());
            named.all(|output| outputs[output].is_some()) && examples.is_none_or(|old| old.has(row))
        };
        let are_known = labels.targets.iter().enumerate().map(is_known).collect();
        Self { old, spec: old.predictor(), hashes, are_known, outputs }
    }

    /// The weight of each output in a prior of this strength.
    pub fn output_weights(&self, strength: f64) -> Vec<f64> {
        let of_new_class = (STRENGTH_ON_NEW_CLASS / strength).min(1.0);
        self.outputs.iter().map(|old| if old.is_some() { 1.0 } else { of_new_class }).collect()
    }

    /// Goes on from the old networks for new keys, with a change of their `plan` that keeps the old examples in their folds.
    /// That cannot be done if there were no such networks, or if today's keys lie across their folds.
    pub fn of_new_keys(&self, plan: &SplitPlan, seed: Seed) -> Option<(Self, SplitPlan)> {
        let spec = self.old.manifest.ensemble_for(Purpose::NewKeys)?;
        let examples = OldExamples::of_other_networks(self.old.manifest.examples_of_new_keys.as_ref()?, self.hashes);
        let plan = examples.restrict(plan, false, seed, &Log::default()).ok()?;
        Some((Self { spec, ..self.clone() }, plan))
    }

    /// The rounds in which so many old `members` each get one successor.
    pub fn rounds(members: usize, plan: &SplitPlan) -> usize {
        if plan.is_cross_validated() { members.div_ceil(FOLDS) } else { members }
    }

    /// Those of these rows that the old model knew, or all if it knew none.
    pub fn known_among(&self, rows: &[usize]) -> Vec<usize> {
        let known: Vec<_> = rows.iter().copied().filter(|&row| self.are_known[row]).collect();
        if known.is_empty() { rows.to_vec() } else { known }
    }
}
