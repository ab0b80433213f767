//! What monitoring found.

use fseb_message::{counted, number, percent};
use serde::Serialize;

/// The condition under which the estimated accuracy or error is right.
pub(crate) const ASSUMPTION: &str = "The estimate assumes that the model is still calibrated: the same inputs have the \
    same outcomes as in training. Only new labels can show that. It is too hopeful for unseen classes and broken columns.";

/// How some new inputs compare with those of training. What does not apply is `None`, and is left out of JSON.
#[derive(Debug, Clone, PartialEq, Default, Serialize)]
#[non_exhaustive]
pub struct Monitored {
    /// The number of inputs.
    pub n: usize,
    /// Whether they differ from those of training, beyond chance and by enough to matter.
    pub drift: bool,
    /// The columns that drifted, the worst first.
    pub columns: Vec<String>,
    /// Each sign of drift, in words.
    pub changes: Vec<String>,
    /// The share of the inputs that the model abstains on.
    pub abstain_rate: f64,
    /// The same, for the held-out examples of training.
    pub training_abstain_rate: f64,
    /// The mean probability of the predicted class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_accuracy: Option<f64>,
    /// The accuracy on the held-out examples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub training_accuracy: Option<f64>,
    /// The root of the mean predicted variance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_rmse: Option<f64>,
    /// The root of the mean squared error on the held-out examples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub training_rmse: Option<f64>,
    /// What the estimate rests on, in words.
    pub assumption: &'static str,
    /// The share of the predictions that name each class, or that fall in each range of a number.
    pub predictions: Vec<PredictionShare>,
    /// How common each class seems to be, if the inputs say enough of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub base_rates: Vec<BaseRate>,
    /// The number of inputs that lie past the last date of training.
    pub later: usize,
    /// What was left out, or limits what can be found, in words.
    pub warnings: Vec<String>,
}

/// The share of the inputs that are truly of one class.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BaseRate {
    /// The class.
    pub class: String,
    /// Its estimated share. That is right if the classes look as they did, and only their shares have changed.
    pub estimate: f64,
    /// Its share in training, or the base rate of the decision.
    pub assumed: f64,
}

/// How often one class, or one range of a number, is predicted.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PredictionShare {
    /// The class, or the range.
    pub prediction: String,
    /// Its share among the new inputs.
    pub share: f64,
    /// Its share among the held-out examples of training.
    pub training_share: f64,
}

impl Monitored {
    /// The finding, in one sentence.
    pub fn verdict(&self) -> String {
        let finding = if self.drift { "The data has drifted" } else { "No drift was found" };
        format!("{finding}, in a comparison of {} with the training data.", counted(self.n, "input"))
    }

    /// Rows of a name, its figure for the new inputs, and its figure in training. They are the abstain rate, the
    /// estimate, and the shares of at most `predictions` predictions, which are those that changed most.
    pub fn comparisons(&self, predictions: usize) -> Vec<[String; 3]> {
        let mut rows = vec![["Abstained on".into(), percent(self.abstain_rate), percent(self.training_abstain_rate)]];
        if let Some((now, before)) = self.estimated_accuracy.zip(self.training_accuracy) {
            rows.push(["Accuracy (estimated)".into(), percent(now), percent(before)]);
        }
        if let Some((now, before)) = self.estimated_rmse.zip(self.training_rmse) {
            rows.push(["Root mean squared error (estimated)".into(), number(now), number(before)]);
        }
        let mut shares: Vec<_> = self.predictions.iter().collect();
        if shares.len() > predictions {
            let change = |one: &PredictionShare| (one.share - one.training_share).abs();
            shares.sort_by(|a, b| change(b).total_cmp(&change(a)));
        }
        for PredictionShare { prediction, share, training_share } in shares.into_iter().take(predictions) {
            rows.push([format!("Predicted {prediction}"), percent(*share), percent(*training_share)]);
        }
        rows
    }
}
