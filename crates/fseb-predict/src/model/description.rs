//! What a model says of itself to anyone who may ask it.

use serde_json::{Value, json};

use super::loaded::Model;
use crate::request::Request;

impl Model {
    /// Describes its inputs, its answers and its defaults in JSON, without anything that could identify a training example.
    pub fn describe(&self) -> Value {
        let policy = self.default_policy();
        let has_rate = !self.decision().replaces_rate();
        let task = match (self.classes(), self.tags()) {
            (Some(_), _) => "classify",
            (None, Some(_)) => "tags",
            (None, None) => "regress",
        };
        json!({
            "input": if self.takes_photos() { "photo" } else { "table" },
            "task": task,
            "target": self.target(),
            "classes": self.classes(),
            "tags": self.tags(),
            "columns": self.columns(),
            "coverage": policy.coverage,
            "abstain_rate": has_rate.then_some(policy.abstain_rate),
            "decision": self.decision(),
            "training_scores": self.summary().scores,
            "can_explain": self.check(&Request { explain: true, ..Request::default() }).is_ok(),
        })
    }
}
