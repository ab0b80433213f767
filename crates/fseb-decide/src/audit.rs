//! Finding the training examples whose labels look wrong.

use serde::Serialize;

use crate::answer::{Answer, Disagreement, doubts_of_label, likeliest};
use crate::decider::Decider;
use crate::error::Result;
use crate::record::{Example, HeldOutAnswer};
use crate::tag_set::TagSet;

/// A training example, and how wrong its label looks to networks that did not train on it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suspect {
    /// Its row or its path.
    pub example: Example,
    /// Its label: the index of a class, a value, or the number of its tags.
    pub label: f64,
    /// The likeliest class, the expected value, or the number of likely tags.
    pub prediction: f64,
    /// From 0 to 1, the probability of the other classes, of a value that is less extreme than the label, or that the
    /// most doubtful tag is labelled wrongly.
    pub suspicion: f64,
    /// The names of the tags, if the model predicts tags.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<SuspectTags>,
}

/// How the tags of a training example differ from those that were predicted for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SuspectTags {
    /// The tags of its label, joined by `|`.
    pub label: String,
    /// The tags that are likelier than not, joined by `|`.
    pub prediction: String,
    /// The tag that the label most likely has by mistake, or lacks by mistake.
    pub tag: String,
}

impl SuspectTags {
    fn new(answer: &Answer, label: TagSet, names: &[String]) -> Self {
        let tag = names[likeliest(&doubts_of_label(answer.probabilities(), label))].clone();
        Self { label: label.joined(names), prediction: answer.as_truth().tags().joined(names), tag }
    }
}

impl Decider {
    /// Ranks the held-out training examples, the most suspect first. Under cross-validation those are all of them.
    pub fn audit(&self) -> Result<Vec<Suspect>> {
        let record = self.record("an audit")?;
        let mut ranked = Vec::new();
        for (example, HeldOutAnswer { answer, truth, .. }) in record.examples.iter().zip(record.held_out()) {
            let Disagreement { suspicion, rank } = answer.disagreement_with(truth);
            let prediction = answer.as_number();
            let tags = self.task().tags().map(|names| SuspectTags::new(&answer, truth.tags(), names));
            let suspect = Suspect { example: example.clone(), label: truth.number(), prediction, suspicion, tags };
            ranked.push((rank, suspect));
        }
        ranked.sort_by(|(a, _), (b, _)| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
        Ok(ranked.into_iter().map(|(_, suspect)| suspect).collect())
    }
}
