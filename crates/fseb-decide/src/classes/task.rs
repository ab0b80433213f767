//! What the outputs of a classifier mean.

use fseb_metrics::Predictions;
use ndarray::{Array1, Array2, ArrayView2, aview1};
use serde::{Deserialize, Serialize};

use super::scorer::ClassScorer;
use crate::answer::likeliest;
use crate::decision::Decision;
use crate::error::{Error, Result};
use crate::mean::Mean;
use crate::scores::Scores;
use crate::target::Target;
use crate::task::{BaselinePart, Distributions, PredictionGroups, Scorer, Task, stacked};
use crate::truth::Truth;

/// Every probability is at least this, so that its logarithm is finite.
const SMALLEST_PROBABILITY: f64 = 1e-260;

/// The outputs are logits, and a distribution is the probability of each class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Classes {
    /// The name of each class.
    pub classes: Vec<String>,
    /// The share of the training examples that each class has. It is what the model says if it does not know. Without any,
    /// as in earlier models, all classes are then equally likely.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub base_rates: Vec<f64>,
    /// Whether the probabilities come from a model that fseb did not train, and may need more than a temperature.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_given: bool,
}

impl Classes {
    /// Without base rates.
    pub fn new(classes: Vec<String>) -> Self {
        Self { classes, base_rates: Vec::new(), is_given: false }
    }

    /// Takes the base rates from these training targets.
    pub fn with_base_rates(classes: Vec<String>, training: &[Target]) -> Self {
        let task = Self::new(classes);
        Self { base_rates: task.frequencies(training).to_vec(), ..task }
    }

    /// The logits of the base rates, with a mean of 0.
    pub(crate) fn centre(&self) -> Array1<f64> {
        let logits = aview1(&self.base_rates).ln();
        logits.mean().map_or_else(|| Array1::zeros(self.classes.len()), |mean| logits - mean)
    }

    /// The share of these targets that each class has. Half a count keeps that of an absent class above zero.
    fn frequencies(&self, targets: &[Target]) -> Array1<f64> {
        let mut counts = Array1::from_elem(self.classes.len(), 0.5);
        for class in targets.iter().filter_map(|target| target.class()) {
            counts[class] += 1.0;
        }
        &counts / counts.sum()
    }
}

impl Task for Classes {
    fn classes(&self) -> Option<&[String]> {
        Some(&self.classes)
    }

    fn outputs(&self) -> usize {
        self.classes.len()
    }

    fn is_valid(&self) -> bool {
        let are_shares = self.base_rates.iter().all(|&rate| rate > 0.0 && rate < 1.0);
        self.classes.len() >= 2 && [0, self.classes.len()].contains(&self.base_rates.len()) && are_shares
    }

    fn prior_mean(&self) -> Option<Vec<f64>> {
        (!self.base_rates.is_empty()).then(|| self.centre().to_vec())
    }

    fn target(&self, truth: Truth) -> Target {
        Target::Class(truth.class())
    }

    /// The temperature divides the distance of the logits from those of the base rates.
    fn mixture(&self, draws: &[Array2<f32>], temperature: f64) -> Result<Distributions> {
        let (rows, columns) = draws[0].dim();
        if rows == 0 {
            return Ok(Distributions::zeros((0, columns)));
        }
        let centre = self.centre();
        let logits = (stacked(draws, 0..columns) - &centre) / temperature + centre;
        let mixture = Predictions::from_draws(logits.view())?;
        Ok(mixture.probabilities().mapv(|probability| probability.max(SMALLEST_PROBABILITY)))
    }

    /// Those are the probability of each class.
    fn distributions_of_given(&self, predictions: ArrayView2<f64>) -> Distributions {
        predictions.mapv(|probability| probability.max(SMALLEST_PROBABILITY))
    }

    fn has_temperature(&self) -> bool {
        true
    }

    /// The commonest class is that of all training rows. Among classes of one size, the commonest outside a part is always
    /// the rarest within it, which would put the accuracy below that of a guess.
    fn baseline(&self, training: &[Target], parts: &[BaselinePart]) -> Scores {
        let commonest = likeliest(&self.frequencies(training).to_vec());
        let mut nll = Mean::default();
        let mut errors = Mean::default();
        for part in parts {
            let frequencies = self.frequencies(&part.training);
            for target in &part.held_out {
                nll.add(target.nll(frequencies.view()));
                errors.add(target.class() != Some(commonest));
            }
        }
        Scores { nll: nll.get(), ..self.scores_of_loss(errors.count(), errors.get()) }
    }

    fn scores_of_loss(&self, examples: usize, mean_loss: Option<f64>) -> Scores {
        Scores { n: examples, accuracy: mean_loss.map(|wrong| 1.0 - wrong), ..Scores::default() }
    }

    fn scorer(&self, scorers: usize) -> Box<dyn Scorer> {
        Box::new(ClassScorer::new(scorers))
    }

    fn check(&self, decision: &Decision) -> Result<()> {
        if decision.tolerance.is_some() {
            let why = "is for a model of a number, and this one predicts classes";
            return Err(Error::Setting { name: "tolerance", why });
        }
        Ok(())
    }

    fn prediction_groups(&self, _: &[f64]) -> PredictionGroups {
        let cuts = (1..self.classes.len()).map(|class| class as f64).collect();
        PredictionGroups { names: self.classes.clone(), cuts }
    }
}

/// Views the distributions of a classifier as predictions that can be scored.
pub fn class_predictions(distributions: ArrayView2<f64>) -> Result<Predictions> {
    Ok(Predictions::from_logits(distributions.ln().view())?)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn probabilities_are_averaged_after_the_temperature() {
        // At a temperature of 2, odds of 9 to 1 become odds of 3 to 1.
        let draws = [array![[9_f32.ln(), 0.0]], array![[0.0, 0.0]]];
        let mixture = Classes::new(vec![String::new(); 2]).mixture(&draws, 2.0).unwrap();
        assert!((mixture[[0, 0]] - 0.625).abs() < 1e-6, "{mixture}");
    }
}
