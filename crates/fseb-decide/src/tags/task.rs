//! What the outputs of a model of tags mean.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::platt::{logit, sigmoid};
use super::scorer::{TagCounts, TagScorer};
use crate::decision::Decision;
use crate::error::{Error, Result};
use crate::mean::Mean;
use crate::scores::Scores;
use crate::tag_set::{MAX_TAGS, TagSet};
use crate::target::Target;
use crate::task::{BaselinePart, Distributions, PredictionGroups, Scorer, Task, stacked};
use crate::truth::Truth;

/// Every probability is at least this far from 0 and from 1, so that its log-odds are finite.
const MARGIN: f64 = 1e-12;

/// A distribution is the probability of each tag. An output is what the input adds to the log-odds of its tag's base rate,
/// so outputs of 0 say "I don't know".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tags {
    /// The name of each tag.
    pub tags: Vec<String>,
    /// The share of the training examples that have each tag.
    pub base_rates: Vec<f64>,
}

impl Tags {
    /// Takes the base rates from these training targets.
    pub fn new(tags: Vec<String>, training: &[Target]) -> Self {
        Self { base_rates: frequencies(tags.len(), training).to_vec(), tags }
    }

    /// The log-odds of each base rate, to which a model's outputs are added.
    pub fn base_log_odds(&self) -> Array1<f64> {
        self.base_rates.iter().copied().map(logit).collect()
    }
}

/// The share of these targets that has each of so many tags. Half a count keeps it off 0 and 1.
fn frequencies(tags: usize, targets: &[Target]) -> Array1<f64> {
    let mut counts = Array1::from_elem(tags, 0.5);
    for target in targets {
        target.truth().tags().iter().for_each(|tag| counts[tag] += 1.0);
    }
    counts / (targets.len() + 1) as f64
}

fn commonest_set(targets: &[Target]) -> TagSet {
    let mut counts = BTreeMap::<_, usize>::new();
    for target in targets {
        *counts.entry(target.truth().tags()).or_default() += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(set, _)| set).unwrap_or_default()
}

impl Task for Tags {
    fn tags(&self) -> Option<&[String]> {
        Some(&self.tags)
    }

    fn outputs(&self) -> usize {
        self.tags.len()
    }

    fn is_valid(&self) -> bool {
        let are_shares = self.base_rates.iter().all(|&rate| rate > 0.0 && rate < 1.0);
        (1..=MAX_TAGS).contains(&self.tags.len()) && self.base_rates.len() == self.tags.len() && are_shares
    }

    fn target(&self, truth: Truth) -> Target {
        Target::Tags(truth.tags())
    }

    fn mixture(&self, draws: &[Array2<f32>], temperature: f64) -> Result<Distributions> {
        let log_odds = stacked(draws, 0..self.outputs()) / temperature + self.base_log_odds();
        if log_odds.iter().any(|value| !value.is_finite()) {
            return Err(Error::NotFinite);
        }
        let mean = log_odds.mapv(sigmoid).sum_axis(Axis(0)) / draws.len() as f64;
        Ok(self.distributions_of_given(mean.view()))
    }

    /// Those are the probability of each tag.
    fn distributions_of_given(&self, predictions: ArrayView2<f64>) -> Distributions {
        predictions.clamp(MARGIN, 1.0 - MARGIN)
    }

    fn has_temperature(&self) -> bool {
        true
    }

    /// The baseline always answers the commonest set of tags.
    fn baseline(&self, training: &[Target], parts: &[BaselinePart]) -> Scores {
        let commonest = commonest_set(training);
        let mut nll = Mean::default();
        let mut errors = Mean::default();
        let mut counts = TagCounts::default();
        for part in parts {
            let frequencies = frequencies(self.outputs(), &part.training);
            for target in &part.held_out {
                let truth = target.truth().tags();
                nll.add(target.nll(frequencies.view()));
                errors.add(truth != commonest);
                counts.add(commonest, truth);
            }
        }
        Scores { nll: nll.get(), micro_f1: counts.f1(), ..self.scores_of_loss(errors.count(), errors.get()) }
    }

    fn scores_of_loss(&self, examples: usize, mean_loss: Option<f64>) -> Scores {
        Scores { n: examples, accuracy: mean_loss.map(|wrong| 1.0 - wrong), ..Scores::default() }
    }

    fn scorer(&self, _: usize) -> Box<dyn Scorer> {
        Box::new(TagScorer::new(self.outputs()))
    }

    fn check(&self, decision: &Decision) -> Result<()> {
        if decision.tolerance.is_some() {
            let why = "is for a model of a number, and this one predicts tags";
            return Err(Error::Setting { name: "tolerance", why });
        }
        let of_classes = [
            ("cost", !decision.cost.is_empty()),
            ("abstain_cost", decision.abstain_cost.is_some()),
            ("min_recall", !decision.min_recall.is_empty()),
            ("base_rate", !decision.base_rate.is_empty()),
        ];
        match of_classes.into_iter().find(|&(_, is_set)| is_set) {
            Some((name, _)) => {
                Err(Error::Setting { name, why: "is for a model of classes, and this one predicts tags" })
            }
            None => Ok(()),
        }
    }

    /// The groups go by how many tags an answer has.
    fn prediction_groups(&self, _: &[f64]) -> PredictionGroups {
        let names = ["no tag", "one tag", "two tags", "three tags or more"].map(String::from).into();
        PredictionGroups { names, cuts: vec![1.0, 2.0, 3.0] }
    }
}
