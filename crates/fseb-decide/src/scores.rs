//! How good some predictions are.

use fseb_metrics::{Detection, Evaluation};
use serde::{Deserialize, Serialize};

use crate::error::Result;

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
    /// The harmonic mean of the two scores that follow.
    micro_f1 "micro-F1",
    /// The share of the answered tags that are true.
    micro_precision "named tags that are true",
    /// The share of the true tags that are answered.
    micro_recall "true tags that are named",
    /// The mean F1 of the tags that are true or answered at least once.
    macro_f1 "macro-F1",
    /// The share of right classes, or of answers whose tags are all right.
    accuracy "accuracy",
    /// See [`Evaluation::roc_auc`].
    roc_auc "area under the ROC curve",
    /// See [`Evaluation::average_precision`].
    average_precision "average precision",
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
    /// The mean number of tags in a set.
    tag_set_size "tags in a set",
    /// The mean width of an interval, if they are bounded.
    interval_width "width of an interval",
    /// The mean [interval score](fseb_metrics::interval_score), if the intervals are bounded.
    interval_score "interval score",
    /// The share of examples that the model abstained on.
    abstain_rate "share abstained on",
    /// The accuracy on the others.
    answered_accuracy "accuracy of the answers",
    /// The micro-F1 on the others.
    answered_micro_f1 "micro-F1 of the answers",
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

impl Scores {
    /// Adds how well the uncertainties of ordinary and of outside inputs tell them apart.
    pub fn with_outside(self, inside: &[f64], outside: &[f64]) -> Result<Self> {
        let detection = Detection::new(inside, outside)?;
        Ok(Self {
            ood_auroc: Some(detection.auroc()),
            ood_aupr: Some(detection.aupr()),
            ood_fpr95: Some(detection.fpr95()),
            ..self
        })
    }

    /// The scores that probabilities and labels alone give.
    pub fn of_classes(evaluation: &Evaluation) -> Self {
        let summary = evaluation.summary();
        Self {
            n: summary.n,
            accuracy: Some(summary.accuracy),
            roc_auc: evaluation.roc_auc(),
            average_precision: evaluation.average_precision(),
            nll: Some(summary.nll),
            brier: Some(summary.brier),
            ece: Some(summary.ece),
            selective_auc: Some(summary.selective_auc),
            selective_auc_paper: Some(summary.selective_auc_paper),
            ..Self::default()
        }
    }
}
