//! What a model keeps of its training data, for bounds on errors, audits, explanations and monitoring.

use fseb_metrics::{Histogram, QuantileFunction};
use fseb_models::Weights;
use ndarray::{Array2, ArrayView1, Ix2};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::prediction::Answer;
use crate::task::Task;

/// The name of the record's tensor in a saved model.
const OUTPUTS_TENSOR: &str = "held_out.outputs";

/// Where a training example came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Example {
    /// The number of a row, counted from 1. It is of the validation file if [there was one](crate::Model::validation_file).
    Row(usize),
    /// The path of a photo, from the folder of training.
    Photo(String),
}

/// This is part of the model format. Its lists follow the order of the held-out examples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub examples: Vec<Example>,
    /// The index of each true class, or each true value.
    pub truths: Vec<f64>,
    /// The predicted means of a regression.
    means: Vec<f64>,
    /// The indices, in rising order, of the examples that the default policy declines as unfamiliar.
    unfamiliar: Vec<usize>,
    /// The share of the examples that the default policy declines for any reason. A model of format 2 does not know it.
    #[serde(default)]
    pub abstain_rate: Option<f64>,
    /// The probabilities of the classes, or the quantiles of a regression less its mean. They are saved as a tensor.
    #[serde(skip)]
    outputs: Array2<f32>,
    pub inputs: InputRecord,
}

/// The part of a record that depends on the kind of input.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub(crate) struct InputRecord {
    /// The distribution of each column of a table.
    pub histograms: Vec<Histogram>,
    /// The path and the class of each photo whose features the model keeps.
    pub photos: Vec<(String, usize)>,
}

/// One held-out example, as networks that did not train on it predicted it.
pub(crate) struct HeldOutAnswer {
    /// It has no set or interval.
    pub answer: Answer,
    pub truth: f64,
    pub is_unfamiliar: bool,
}

impl Record {
    /// The predictions must have been made under the default policy.
    #[cfg(feature = "train")]
    pub(crate) fn new(
        examples: Vec<Example>,
        predictions: &[crate::prediction::Prediction],
        truths: Vec<f64>,
        inputs: InputRecord,
    ) -> Self {
        let mut means = Vec::new();
        let mut outputs = Vec::new();
        for prediction in predictions {
            match &prediction.answer {
                Answer::Class { probabilities, .. } => outputs.extend(probabilities.iter().map(|&value| value as f32)),
                Answer::Value { mean, distribution, .. } => {
                    means.push(*mean);
                    outputs
                        .extend(QuantileFunction::scores().map(|score| (distribution.at_score(score) - mean) as f32));
                }
            }
        }
        let shape = (predictions.len(), outputs.len() / predictions.len());
        let outputs = Array2::from_shape_vec(shape, outputs).expect("the predictions are of one model");
        let unfamiliar = (0..predictions.len()).filter(|&index| predictions[index].is_unfamiliar()).collect();
        let abstained = predictions.iter().map(|prediction| f64::from(prediction.abstain.is_some()));
        let abstain_rate = crate::scores::finite_mean(abstained);
        Self { examples, truths, means, unfamiliar, abstain_rate, outputs, inputs }
    }

    pub(crate) fn add_weights_to(&self, weights: &mut Weights) {
        weights.insert(OUTPUTS_TENSOR, self.outputs.clone().into_dyn());
    }

    /// Completes a record that was read from JSON. It fails if the parts do not fit each other and the task.
    pub(crate) fn with_weights_from(self, weights: &mut Weights, task: &Task) -> Result<Self, &'static str> {
        let outputs = weights.remove(OUTPUTS_TENSOR).and_then(|outputs| outputs.into_dimensionality::<Ix2>().ok());
        let rows = self.truths.len();
        let (width, is_valid) = match task {
            Task::Classify { classes } => {
                let photo_classes = self.inputs.photos.iter().map(|&(_, class)| class);
                let mut labels = self.truths.iter().map(|&truth| truth as usize).chain(photo_classes);
                (classes.len(), self.means.is_empty() && labels.all(|label| label < classes.len()))
            }
            Task::Regress { .. } => (QuantileFunction::scores().len(), self.means.len() == rows),
        };
        match outputs {
            Some(outputs) if is_valid && rows > 0 && self.examples.len() == rows && outputs.dim() == (rows, width) => {
                Ok(Self { outputs, ..self })
            }
            _ => Err("its held-out examples do not fit the model"),
        }
    }

    pub(crate) fn held_out(&self) -> impl Iterator<Item = HeldOutAnswer> {
        self.outputs.outer_iter().enumerate().map(|(index, outputs)| HeldOutAnswer {
            answer: self.means.get(index).map_or_else(|| class_answer(outputs), |&mean| value_answer(mean, outputs)),
            truth: self.truths[index],
            is_unfamiliar: self.unfamiliar.binary_search(&index).is_ok(),
        })
    }
}

fn class_answer(probabilities: ArrayView1<f32>) -> Answer {
    let probabilities: Vec<_> = probabilities.iter().map(|&probability| f64::from(probability)).collect();
    let more_likely = |best: usize, class: usize| if probabilities[class] > probabilities[best] { class } else { best };
    Answer::Class { class: (0..probabilities.len()).fold(0, more_likely), probabilities, set: Vec::new() }
}

fn value_answer(mean: f64, offsets: ArrayView1<f32>) -> Answer {
    let distribution = QuantileFunction::new(std::array::from_fn(|index| mean + f64::from(offsets[index])));
    let std = (distribution.at_score(1.0) - distribution.at_score(-1.0)) / 2.0;
    Answer::Value { mean, std, lower: mean, upper: mean, coverage: 0.0, distribution: distribution.into() }
}

/// The error for a model that has no record, and is asked for this `purpose`.
pub(crate) fn no_record(purpose: &str) -> Error {
    let cause =
        format!("this model does not keep what {purpose} needs, since an earlier release or other code trained it");
    Error::Unfit(format!("{cause}\n  help: train it again"))
}
