//! Finding the training examples whose labels look wrong.

use fseb_metrics::normal_level;
use serde::Serialize;

use super::Model;
use crate::error::Result;
use crate::prediction::Answer;
use crate::record::{Example, HeldOutAnswer};

/// A training example, and how wrong its label looks to networks that did not train on it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suspect {
    /// Its row or its path.
    pub example: Example,
    /// Its label: an index into [`Model::classes`], or a value.
    pub label: f64,
    /// The likeliest class, or the expected value.
    pub prediction: f64,
    /// From 0 to 1, the probability of the other classes, or of a value that is less extreme than the label.
    pub suspicion: f64,
}

impl Model {
    /// The name of the validation file or folder, if training had one. The held-out examples are then all from there.
    pub fn validation_file(&self) -> Option<&str> {
        let path = self.manifest.config["given"]["validation"].as_str()?;
        path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next()
    }

    /// Ranks the held-out training examples, the most suspect first. Under cross-validation those are all of them.
    pub fn audit(&self) -> Result<Vec<Suspect>> {
        let record = self.record("an audit")?;
        let mut ranked = Vec::new();
        for (example, HeldOutAnswer { answer, truth, .. }) in record.examples.iter().zip(record.held_out()) {
            // The suspicion rounds to 1 long before the rank does.
            let (prediction, suspicion, rank) = match answer {
                Answer::Class { class, probabilities, .. } => {
                    let of_label = probabilities[truth as usize];
                    (class as f64, 1.0 - of_label, [-of_label, 0.0])
                }
                Answer::Value { mean, distribution, .. } => {
                    let [least, greatest] = distribution.scores_of(truth);
                    let from_median = least.max(-greatest).max(0.0);
                    (mean, 2.0 * normal_level(from_median) - 1.0, [from_median, (truth - mean).abs()])
                }
            };
            ranked.push((rank, Suspect { example: example.clone(), label: truth, prediction, suspicion }));
        }
        ranked.sort_by(|(a, _), (b, _)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
        Ok(ranked.into_iter().map(|(_, suspect)| suspect).collect())
    }
}
