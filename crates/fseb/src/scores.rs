//! How good some predictions are.

use fseb_metrics::{ClassScores, Detection, Evaluation, Gaussians, Predictions, interval_score};
use ndarray::{Array2, ArrayView2, Axis, aview1};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::prediction::{Answer, Prediction};

macro_rules! scores {
    ($($(#[$doc:meta])* $name:ident $plain:literal,)+) => {
        /// How good some predictions are. What does not apply is `None`, and is left out of JSON.
        ///
        /// Shares are fractions. Errors, widths and the NLL of a regression are in the target's units.
        #[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct Scores {
            /// The number of labelled examples.
            pub n: usize,
            $(
                $(#[$doc])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                pub $name: Option<f64>,
            )+
        }

        impl Scores {
            /// The name and value of each score that applies, but for `n`.
            pub fn entries(&self) -> Vec<(&'static str, f64)> {
                [$((stringify!($name), self.$name)),+].into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
            }

            /// What the score of this name in [`entries`](Self::entries) is called in plain words.
            pub fn plain_name(name: &str) -> Option<&'static str> {
                match name {
                    $(stringify!($name) => Some($plain),)+
                    _ => None,
                }
            }
        }
    };
}

scores! {
    /// The share of right classes.
    accuracy "accuracy",
    /// See [`Evaluation::roc_auc`].
    roc_auc "area under the ROC curve",
    /// The mean cost of an input. One that was abstained on costs as its prediction does, unless abstaining has a cost.
    mean_cost "mean cost",
    /// The root of the mean squared error.
    rmse "root mean squared error",
    /// The mean absolute error.
    mae "mean absolute error",
    /// The median of the absolute errors.
    median_error "median error",
    /// The share of numbers that miss by more than the tolerance.
    miss_rate "share beyond the tolerance",
    /// The continuous ranked probability score of the whole distribution.
    crps "ranked probability score",
    /// The mean negative log-likelihood, in nats. For a number, it is that of the Gaussian with its mean and `std`.
    nll "log loss",
    /// The mean squared distance of the probabilities from the truth.
    brier "Brier score",
    /// The expected calibration error, over 10 bins.
    ece "calibration error",
    /// See [`Selective::auc`](fseb_metrics::Selective::auc).
    selective_auc "mean accuracy when abstaining",
    /// See [`Selective::auc_paper`](fseb_metrics::Selective::auc_paper).
    selective_auc_paper "the same, in the paper's form",
    /// The share of sets or intervals that hold the truth.
    coverage "sets or intervals that hold the truth",
    /// The mean number of classes in a set.
    set_size "classes in a set",
    /// The mean width of an interval, if they are bounded.
    interval_width "width of an interval",
    /// The mean [interval score](fseb_metrics::interval_score), if the intervals are bounded.
    interval_score "interval score",
    /// The share of examples that the model abstained on.
    abstain_rate "share abstained on",
    /// The accuracy on the others.
    answered_accuracy "accuracy of the answers",
    /// The RMSE on the others.
    answered_rmse "root mean squared error of the answers",
    /// The share of the others that miss by more than the tolerance.
    answered_miss_rate "share of the answers beyond the tolerance",
    /// The chance that an outside input is more uncertain than an ordinary one.
    ood_auroc "area under the ROC curve, outside inputs",
    /// The average precision of finding outside inputs.
    ood_aupr "average precision, outside inputs",
    /// The share of ordinary inputs that are flagged when 95% of outside ones are.
    ood_fpr95 "false alarms at 95% of outside inputs found",
}

/// A model's scores on labelled data.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Evaluated {
    /// The scores.
    pub scores: Scores,
    /// What was left out of them, in words.
    pub warnings: Vec<String>,
    /// The name and the scores of each class.
    pub classes: Vec<(String, ClassScores)>,
    /// The name and the scores of each segment, if the rows were divided by a column.
    pub segments: Vec<(String, Scores)>,
}

/// Scores each of the classes of these `names`.
pub(crate) fn score_classes(
    names: &[impl AsRef<str>],
    answers: &[usize],
    labels: &[usize],
) -> Result<Vec<(String, ClassScores)>> {
    let scores = ClassScores::of_each(answers, labels, names.len())?;
    Ok(names.iter().map(|name| name.as_ref().to_owned()).zip(scores).collect())
}

impl Scores {
    /// The scores of predictions against the truth: class indices, or values.
    pub fn of(predictions: &[Prediction], truths: &[f64]) -> Result<Self> {
        if predictions.is_empty() || predictions.len() != truths.len() {
            return Err(Error::Unfit(format!(
                "{} predictions cannot be scored on {} labels",
                predictions.len(),
                truths.len()
            )));
        }
        let rows = || predictions.iter().zip(truths.iter().copied());
        let answered = rows().filter(|(prediction, _)| prediction.abstain.is_none());
        let answered_loss = finite_mean(answered.map(|(prediction, truth)| prediction.answer.loss(truth)));
        let mean_size = finite_mean(predictions.iter().map(|prediction| prediction.answer.size()));
        let scores = match predictions[0].answer {
            Answer::Class { .. } => {
                let labels = class_indices(truths)?;
                let scores = Self::of_classes(&probabilities(predictions)?.against(&labels)?);
                // With costs, the answer need not be the likeliest class.
                let accuracy = finite_mean(rows().map(|(prediction, truth)| 1.0 - prediction.answer.loss(truth)));
                Self {
                    accuracy,
                    set_size: mean_size,
                    answered_accuracy: answered_loss.map(|risk| 1.0 - risk),
                    ..scores
                }
            }
            Answer::Value { .. } => {
                let summary = gaussians(predictions)?.against(as_column(truths))?.summary();
                let of_values: Vec<_> =
                    rows().filter_map(|(prediction, truth)| prediction.answer.errors(truth)).collect();
                let mut absolute: Vec<_> = of_values.iter().map(|errors| errors.absolute).collect();
                absolute.sort_by(f64::total_cmp);
                Self {
                    n: summary.n,
                    median_error: absolute.get(absolute.len() / 2).copied(),
                    rmse: Some(summary.rmse),
                    mae: finite_mean(of_values.iter().map(|errors| errors.absolute)),
                    crps: finite_mean(of_values.iter().map(|errors| errors.crps)),
                    interval_score: finite_mean(of_values.iter().map(|errors| errors.interval_score)),
                    nll: Some(summary.nll),
                    interval_width: mean_size,
                    answered_rmse: answered_loss.map(f64::sqrt),
                    ..Self::default()
                }
            }
        };
        Ok(Self {
            coverage: finite_mean(rows().map(|(prediction, truth)| f64::from(prediction.answer.covers(truth)))),
            abstain_rate: finite_mean(predictions.iter().map(|prediction| f64::from(prediction.abstain.is_some()))),
            ..scores
        })
    }

    /// Adds how well the uncertainties of ordinary and of outside inputs tell them apart.
    pub(crate) fn with_outside(self, inside: &[f64], outside: &[f64]) -> Result<Self> {
        let detection = Detection::new(inside, outside)?;
        Ok(Self {
            ood_auroc: Some(detection.auroc()),
            ood_aupr: Some(detection.aupr()),
            ood_fpr95: Some(detection.fpr95()),
            ..self
        })
    }

    pub(crate) fn of_classes(evaluation: &Evaluation) -> Self {
        let summary = evaluation.summary();
        Self {
            n: summary.n,
            accuracy: Some(summary.accuracy),
            roc_auc: evaluation.roc_auc(),
            nll: Some(summary.nll),
            brier: Some(summary.brier),
            ece: Some(summary.ece),
            selective_auc: Some(summary.selective_auc),
            selective_auc_paper: Some(summary.selective_auc_paper),
            ..Self::default()
        }
    }
}

/// Returns the mean, unless there are no values or it is not finite.
pub(crate) fn finite_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    Some(sum / count).filter(|mean: &f64| mean.is_finite())
}

/// Views some values as an array of one column.
pub(crate) fn as_column(values: &[f64]) -> ArrayView2<'_, f64> {
    aview1(values).insert_axis(Axis(1))
}

/// Collects the means and variances that a regression predicted.
pub(crate) fn gaussians(predictions: &[Prediction]) -> Result<Gaussians> {
    let moments = predictions.iter().map(|prediction| match prediction.answer {
        Answer::Value { mean, std, .. } => (mean, std * std),
        Answer::Class { .. } => (f64::NAN, f64::NAN),
    });
    let (means, variances): (Vec<_>, Vec<_>) = moments.unzip();
    Ok(Gaussians::new(as_column(&means), as_column(&variances))?)
}

/// Refuses what a cast would silently turn into another class: a NaN, a negative number or a fraction.
fn class_indices(truths: &[f64]) -> Result<Vec<usize>> {
    match truths.iter().position(|&truth| truth < 0.0 || truth.fract() != 0.0) {
        Some(row) => {
            Err(Error::Unfit(format!("the label of row {row} is {}, which is not the index of a class", truths[row])))
        }
        None => Ok(truths.iter().map(|&truth| truth as usize).collect()),
    }
}

/// Collects the probabilities that a classifier predicted.
pub(crate) fn probabilities(predictions: &[Prediction]) -> Result<Predictions> {
    let rows = predictions.iter().flat_map(|prediction| match &prediction.answer {
        Answer::Class { probabilities, .. } => &probabilities[..],
        Answer::Value { .. } => &[],
    });
    let values: Vec<_> = rows.copied().collect();
    let table = Array2::from_shape_vec((predictions.len(), values.len() / predictions.len().max(1)), values);
    let table = table.map_err(|_| Error::Unfit("the predictions are of different models".into()))?;
    Ok(Predictions::from_probabilities(table.view())?)
}

/// How far a predicted number is from the truth.
struct Errors {
    absolute: f64,
    crps: f64,
    interval_score: f64,
}

impl Answer {
    fn errors(&self, truth: f64) -> Option<Errors> {
        let &Self::Value { mean, lower, upper, coverage, ref distribution, .. } = self else { return None };
        let interval_score = interval_score(lower, upper, coverage, truth);
        Some(Errors { absolute: (mean - truth).abs(), crps: distribution.crps(truth), interval_score })
    }

    /// The loss is 1 for a wrong class, and the squared error for a number.
    pub(crate) fn loss(&self, truth: f64) -> f64 {
        match *self {
            Self::Class { class, .. } => f64::from(class != truth as usize),
            Self::Value { mean, .. } => (mean - truth).powi(2),
        }
    }

    /// Whether the conformal set or interval holds the truth.
    pub(crate) fn covers(&self, truth: f64) -> bool {
        match self {
            Self::Class { set, .. } => set.contains(&(truth as usize)),
            Self::Value { lower, upper, .. } => (*lower..=*upper).contains(&truth),
        }
    }

    /// The number of classes in the set, or the width of the interval.
    fn size(&self) -> f64 {
        match self {
            Self::Class { set, .. } => set.len() as f64,
            Self::Value { lower, upper, .. } => upper - lower,
        }
    }
}
