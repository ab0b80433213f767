//! What a model keeps of how its training went.

use fseb_message::{Message, Wording};
use serde::{Deserialize, Serialize};

use crate::scores::Scores;

/// What training decided, and how the model did.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// What was made of the data, what was chosen and why, in words.
    pub notes: Vec<Message>,
    /// What may make the model or its scores misleading.
    pub warnings: Vec<Message>,
    /// The scores under the default [`Policy`](crate::Policy) and the decision of training, on examples that neither trained
    /// nor calibrated the networks that predicted them.
    pub scores: Scores,
    /// The scores of rows with a new key or a later date, if those have a calibration of their own. Each has a short name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub situations: Vec<(String, Scores)>,
    /// The scores of ignoring the inputs, and predicting the frequencies of the classes or the target's mean and spread.
    pub baseline: Scores,
    /// The accuracy or the RMSE of a linear model on the same inputs of a table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linear: Option<Scores>,
    /// The columns of a table, the most important first. Each has the share by which the held-out log loss or squared
    /// error grows when its values are shuffled between the rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub importance: Vec<(String, f64)>,
}

impl Summary {
    /// Makes the notes and the warnings display their settings in this way.
    #[must_use]
    pub fn with_wording(self, wording: Wording) -> Self {
        let worded = |messages: Vec<Message>| messages.into_iter().map(|one| one.with_wording(wording)).collect();
        Self { notes: worded(self.notes), warnings: worded(self.warnings), ..self }
    }
}
