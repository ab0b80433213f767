//! What a model keeps of its training data, for bounds on errors, audits, explanations and monitoring.

use std::collections::HashSet;

use fseb_metrics::{Histogram, QuantileFunction, Sampled};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::any_task::AnyTask;
use crate::classes::task::Classes;
use crate::error::{Error, Result};
use crate::held_out::HeldOut;
use crate::mean::finite_mean;
use crate::truth::Truth;

/// Where a training example came from.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Example {
    /// The number of a row, counted from 1. It is of the validation file if there was one.
    Row(usize),
    /// The path of a photo, from the folder of training.
    Photo(String),
}

impl std::fmt::Display for Example {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Row(number) => number.fmt(f),
            Self::Photo(path) => path.fmt(f),
        }
    }
}

/// The held-out examples of a model, and how they were predicted. It is part of the model format. Its lists follow the order
/// of the held-out examples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub(crate) examples: Vec<Example>,
    /// The true answers.
    pub(crate) truths: Vec<Truth>,
    /// The predicted means of a regression.
    means: Vec<f64>,
    /// The indices, in rising order, of the examples that the default policy declines as unfamiliar.
    unfamiliar: Vec<usize>,
    /// The share of the examples that the default policy declines for any reason. A model of format 2 does not know it.
    #[serde(default)]
    pub(crate) abstain_rate: Option<f64>,
    /// The group of each example. There are none if the examples are independent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    groups: Vec<usize>,
    /// The weight of each example. There are none if all count alike.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    weights: Vec<f64>,
    /// What is [recorded](Answer::recorded) of each answer, but for a mean. It is saved as a tensor.
    #[serde(skip)]
    outputs: Array2<f32>,
    /// What is kept of the inputs.
    pub inputs: InputRecord,
}

/// The part of a record that depends on the kind of input.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct InputRecord {
    /// The distribution of each column of a table.
    pub histograms: Vec<Histogram>,
    /// The path and the class of each photo whose features the model keeps.
    pub photos: Vec<(String, usize)>,
    /// In a model of tags, the class of a photo is an index into these sets of tags, each joined by `|`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub photo_tags: Vec<String>,
}

/// One held-out example, as networks that did not train on it predicted it.
pub(crate) struct HeldOutAnswer {
    /// It has no set or interval.
    pub answer: Answer,
    pub truth: Truth,
    pub is_unfamiliar: bool,
    pub sampled: Sampled,
}

impl Record {
    /// Takes where each held-out example came from. Its prediction must have been made under the default policy.
    pub fn new(examples: Vec<Example>, held_out: &HeldOut, inputs: InputRecord) -> Result<Self> {
        let HeldOut { predictions, truths, .. } = held_out;
        let rows = predictions.len();
        if let Some(found) = [examples.len(), truths.len()].into_iter().find(|&found| found != rows || found == 0) {
            return Err(Error::Lengths { examples: rows, found });
        }

        let mut means = Vec::new();
        let mut outputs = Vec::new();
        for (mean, values) in predictions.iter().map(|prediction| prediction.answer.recorded()) {
            means.extend(mean);
            outputs.extend(values);
        }
        let outputs = Array2::from_shape_vec((rows, outputs.len() / rows), outputs).map_err(|_| Error::OtherTask)?;
        let unfamiliar = (0..rows).filter(|&index| predictions[index].is_unfamiliar()).collect();
        let abstain_rate = finite_mean(predictions.iter().map(|prediction| f64::from(prediction.abstain.is_some())));
        let truths = truths.clone();
        Ok(Self { examples, truths, means, unfamiliar, abstain_rate, groups: vec![], weights: vec![], outputs, inputs })
    }

    /// Gives each example its group and its weight. Bounds then count the groups as their evidence.
    #[must_use]
    pub fn with_sampling(self, sampled: &[Sampled]) -> Self {
        let mut groups: Vec<_> = sampled.iter().map(|example| example.group).collect();
        let mut weights: Vec<_> = sampled.iter().map(|example| example.weight).collect();
        if groups.iter().collect::<HashSet<_>>().len() == groups.len() {
            groups.clear();
        }
        if weights.iter().all(|&weight| weight == weights[0]) {
            weights.clear();
        }
        Self { groups, weights, ..self }
    }

    /// Whether the examples have neither groups nor weights.
    pub(crate) fn is_independent(&self) -> bool {
        self.groups.is_empty() && self.weights.is_empty()
    }

    /// The examples, and the groups that they make, in words.
    pub(crate) fn size_in_words(&self) -> String {
        let examples = format!("{} held-out examples", self.truths.len());
        match self.groups.iter().collect::<HashSet<_>>().len() {
            0 => examples,
            groups => format!("{examples} in {groups} groups"),
        }
    }

    /// The weighted share of the examples that each of so many classes has.
    pub(crate) fn class_shares(&self, classes: usize) -> Vec<f64> {
        let mut weights = vec![0.0; classes];
        for (index, &truth) in self.truths.iter().enumerate() {
            weights[truth.class()] += self.sampled(index).weight;
        }
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }

    pub(crate) fn sampled(&self, index: usize) -> Sampled {
        let group = self.groups.get(index).copied().unwrap_or(index);
        Sampled { group, weight: self.weights.get(index).copied().unwrap_or(1.0) }
    }

    /// The part that serde leaves out, which a model saves as a tensor.
    pub fn outputs(&self) -> ArrayView2<'_, f32> {
        self.outputs.view()
    }

    /// Completes a record that serde has read.
    pub fn set_outputs(&mut self, outputs: Array2<f32>) {
        self.outputs = outputs;
    }

    /// Whether the parts fit each other and the task.
    pub fn suits(&self, task: &AnyTask) -> bool {
        let rows = self.truths.len();
        let (width, is_valid) = match task {
            AnyTask::Classify(Classes { classes, .. }) => {
                let photo_classes = self.inputs.photos.iter().map(|&(_, class)| class);
                let mut labels = self.truths.iter().map(|&truth| truth.class()).chain(photo_classes);
                (classes.len(), self.means.is_empty() && labels.all(|label| label < classes.len()))
            }
            AnyTask::Regress(_) => (QuantileFunction::scores().len(), self.means.len() == rows),
            AnyTask::Tags(_) => {
                let all = (0..task.outputs()).collect();
                (
                    task.outputs() + 1,
                    self.means.is_empty() && self.truths.iter().all(|truth| truth.tags().is_subset(all)),
                )
            }
        };
        let is_of_task = |truth: &Truth| matches!(truth, Truth::Tags(_)) == task.tags().is_some();
        let has_sampling = [self.groups.len(), self.weights.len()].iter().all(|length| [0, rows].contains(length));
        let has_weights = self.weights.iter().all(|&weight| weight > 0.0);
        is_valid
            && self.truths.iter().all(is_of_task)
            && has_sampling
            && has_weights
            && rows > 0
            && self.examples.len() == rows
            && self.outputs.dim() == (rows, width)
    }

    pub(crate) fn held_out(&self) -> impl Iterator<Item = HeldOutAnswer> {
        self.outputs.outer_iter().enumerate().map(|(index, outputs)| HeldOutAnswer {
            answer: Answer::from_recorded(self.means.get(index).copied(), outputs, self.truths[index]),
            truth: self.truths[index],
            is_unfamiliar: self.unfamiliar.binary_search(&index).is_ok(),
            sampled: self.sampled(index),
        })
    }
}
