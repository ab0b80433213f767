use fseb_metrics::{Detection, Evaluation, Gaussians, Predictions};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{Answer, Error, Prediction, Result};

macro_rules! scores {
    ($($(#[$doc:meta])* $name:ident,)+) => {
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
        }
    };
}

scores! {
    /// The share of right classes.
    accuracy,
    /// The root of the mean squared error.
    rmse,
    /// The mean negative log-likelihood, in nats.
    nll,
    /// The mean squared distance of the probabilities from the truth.
    brier,
    /// The expected calibration error, over 10 bins.
    ece,
    /// See [`Selective::auc`](fseb_metrics::Selective::auc).
    selective_auc,
    /// See [`Selective::auc_paper`](fseb_metrics::Selective::auc_paper).
    selective_auc_paper,
    /// The share of sets or intervals that hold the truth.
    coverage,
    /// The mean number of classes in a set.
    set_size,
    /// The mean width of an interval, if they are bounded.
    interval_width,
    /// The share of examples that the model abstained on.
    abstain_rate,
    /// The accuracy on the others.
    answered_accuracy,
    /// The RMSE on the others.
    answered_rmse,
    /// The chance that an outside input is more uncertain than an ordinary one.
    ood_auroc,
    /// The average precision of finding outside inputs.
    ood_aupr,
    /// The share of ordinary inputs that are flagged when 95% of outside ones are.
    ood_fpr95,
}

/// A model's scores on labelled data.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evaluated {
    /// The scores.
    pub scores: Scores,
    /// What was left out of them, in words.
    pub warnings: Vec<String>,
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
        let mean = |values: &mut dyn Iterator<Item = f64>| {
            let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
            Some(sum / count).filter(|mean: &f64| mean.is_finite())
        };
        let rows = || predictions.iter().zip(truths.iter().copied());
        let answered =
            mean(&mut rows().filter(|row| row.0.abstain.is_none()).map(|(row, truth)| row.answer.loss(truth)));
        let size = mean(&mut predictions.iter().map(|prediction| prediction.answer.size()));
        let scores = match predictions[0].answer {
            Answer::Class { .. } => {
                let labels = class_indices(truths)?;
                let scores = Self::of_classes(&probabilities(predictions)?.against(&labels)?);
                Self { set_size: size, answered_accuracy: answered.map(|risk| 1.0 - risk), ..scores }
            }
            Answer::Value { .. } => {
                let moment = |(row, column): (usize, usize)| match predictions[row].answer {
                    Answer::Value { mean, std, .. } => [mean, std * std, truths[row]][column],
                    Answer::Class { .. } => f64::NAN,
                };
                let [means, variances, targets] =
                    [0, 1, 2].map(|part| Array2::from_shape_fn((truths.len(), 1), |(row, _)| moment((row, part))));
                let summary = Gaussians::new(means.view(), variances.view())?.against(targets.view())?.summary();
                let (rmse, nll) = (Some(summary.rmse), Some(summary.nll));
                Self {
                    n: summary.n,
                    rmse,
                    nll,
                    interval_width: size,
                    answered_rmse: answered.map(f64::sqrt),
                    ..Self::default()
                }
            }
        };
        Ok(Self {
            coverage: mean(&mut rows().map(|(row, truth)| f64::from(row.answer.covers(truth)))),
            abstain_rate: mean(&mut predictions.iter().map(|prediction| f64::from(prediction.abstain.is_some()))),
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
            nll: Some(summary.nll),
            brier: Some(summary.brier),
            ece: Some(summary.ece),
            selective_auc: Some(summary.selective_auc),
            selective_auc_paper: Some(summary.selective_auc_paper),
            ..Self::default()
        }
    }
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

pub(crate) fn probabilities(predictions: &[Prediction]) -> Result<Predictions> {
    let rows = predictions.iter().flat_map(|prediction| match &prediction.answer {
        Answer::Class { probabilities, .. } => &probabilities[..],
        Answer::Value { .. } => &[],
    });
    let values: Vec<_> = rows.copied().collect();
    let table = Array2::from_shape_vec((predictions.len(), values.len() / predictions.len().max(1)), values);
    Ok(Predictions::from_probabilities(
        table.map_err(|_| Error::Unfit("the predictions are of different models".into()))?.view(),
    )?)
}

impl Answer {
    /// 1 for a wrong class, or the squared error.
    pub(crate) fn loss(&self, truth: f64) -> f64 {
        match *self {
            Self::Class { class, .. } => f64::from(class != truth as usize),
            Self::Value { mean, .. } => (mean - truth).powi(2),
        }
    }

    pub(crate) fn covers(&self, truth: f64) -> bool {
        match self {
            Self::Class { set, .. } => set.contains(&(truth as usize)),
            Self::Value { lower, upper, .. } => (*lower..=*upper).contains(&truth),
        }
    }

    fn size(&self) -> f64 {
        match self {
            Self::Class { set, .. } => set.len() as f64,
            Self::Value { lower, upper, .. } => upper - lower,
        }
    }
}
