//! Finding the training examples whose labels look wrong.

use serde::Serialize;

use crate::answer::Disagreement;
use crate::decider::Decider;
use crate::error::Result;
use crate::record::{Example, HeldOutAnswer};

/// A training example, and how wrong its label looks to networks that did not train on it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suspect {
    /// Its row or its path.
    pub example: Example,
    /// Its label: the index of a class, or a value.
    pub label: f64,
    /// The likeliest class, or the expected value.
    pub prediction: f64,
    /// From 0 to 1, the probability of the other classes, or of a value that is less extreme than the label.
    pub suspicion: f64,
}

impl Decider {
    /// Ranks the held-out training examples, the most suspect first. Under cross-validation those are all of them.
    pub fn audit(&self) -> Result<Vec<Suspect>> {
        let record = self.record("an audit")?;
        let mut ranked = Vec::new();
        for (example, HeldOutAnswer { answer, truth, .. }) in record.examples.iter().zip(record.held_out()) {
            let Disagreement { suspicion, rank } = answer.disagreement_with(truth);
            let prediction = answer.as_number();
            ranked.push((rank, Suspect { example: example.clone(), label: truth, prediction, suspicion }));
        }
        ranked.sort_by(|(a, _), (b, _)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
        Ok(ranked.into_iter().map(|(_, suspect)| suspect).collect())
    }
}
