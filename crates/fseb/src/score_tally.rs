//! Adding up the scores of predictions one at a time, so that the predictions need not be kept.

use std::f64::consts::TAU;

use fseb_metrics::{Binning, ClassScores, Detection, Selective, expected_calibration_error, interval_score};

use crate::decision::rule::Rule;
use crate::error::{Error, Result};
use crate::prediction::{Answer, Prediction};
use crate::scores::Scores;

/// The areas under the ROC curves compare each example with about this many probabilities of other examples at most.
const MOST_PROBABILITIES: usize = 1 << 22;
const CALIBRATION_BINS: usize = 10;

/// The true class of an example is its index. An index past the model's classes is a class that the model lacks, on which
/// every answer is wrong.
pub(crate) struct ScoreTally<'a> {
    rule: &'a Rule,
    loss: Mean,
    answered_loss: Mean,
    nll: Mean,
    coverage: Mean,
    size: Mean,
    abstained: Mean,
    cost: Mean,
    missed: Mean,
    answered_missed: Mean,
    classes: ClassTally,
    values: ValueTally,
}

#[derive(Default)]
struct ClassTally {
    brier: Mean,
    answers: Vec<usize>,
    labels: Vec<usize>,
    /// These three are of the likeliest class, which with costs need not be the answer.
    confidences: Vec<f64>,
    entropies: Vec<f64>,
    is_right: Vec<bool>,
    /// For each class, the probabilities that its own examples gave it.
    of_members: Vec<Vec<f64>>,
    /// The label and all the probabilities of every `sample_step`th example.
    sample: Vec<(usize, Vec<f64>)>,
    sample_step: usize,
    most_probabilities: usize,
}

#[derive(Default)]
struct ValueTally {
    absolute_errors: Vec<f64>,
    crps: Mean,
    interval_score: Mean,
}

#[derive(Default)]
struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    fn add(&mut self, value: impl Into<f64>) {
        self.sum += value.into();
        self.count += 1;
    }

    /// There is none if there are no values, or if it is not finite.
    fn get(&self) -> Option<f64> {
        Some(self.sum / self.count as f64).filter(|mean| mean.is_finite())
    }
}

impl Scores {
    /// The scores of predictions against the truth: class indices, or values.
    pub fn of(predictions: &[Prediction], truths: &[f64]) -> Result<Self> {
        ScoreTally::of(&Rule::default(), predictions, truths)?.scores()
    }
}

impl<'a> ScoreTally<'a> {
    /// Begins one of so many `tallies`, which share the memory. The rule must be the one that the predictions obey.
    pub(crate) fn new(rule: &'a Rule, tallies: usize) -> Self {
        Self {
            rule,
            loss: Mean::default(),
            answered_loss: Mean::default(),
            nll: Mean::default(),
            coverage: Mean::default(),
            size: Mean::default(),
            abstained: Mean::default(),
            cost: Mean::default(),
            missed: Mean::default(),
            answered_missed: Mean::default(),
            classes: ClassTally {
                sample_step: 1,
                most_probabilities: MOST_PROBABILITIES / tallies,
                ..ClassTally::default()
            },
            values: ValueTally::default(),
        }
    }

    /// Tallies predictions whose truths must all be classes of the model, or finite values.
    pub(crate) fn of(rule: &'a Rule, predictions: &[Prediction], truths: &[f64]) -> Result<Self> {
        if predictions.is_empty() || predictions.len() != truths.len() {
            let cause = format!("{} predictions cannot be scored on {} labels", predictions.len(), truths.len());
            return Err(Error::Unfit(cause));
        }
        let classes_of = |prediction: &Prediction| match &prediction.answer {
            Answer::Class { probabilities, .. } => Some(probabilities.len()),
            Answer::Value { .. } => None,
        };
        let classes = classes_of(&predictions[0]);
        let mut tally = Self::new(rule, 1);
        for (row, (prediction, &truth)) in predictions.iter().zip(truths).enumerate() {
            if classes_of(prediction) != classes {
                return Err(Error::Unfit("the predictions are of different models".into()));
            }
            // A cast would silently turn a NaN, a negative number or a fraction into some class.
            let is_class = |classes: usize| truth.fract() == 0.0 && (0.0..classes as f64).contains(&truth);
            if !classes.map_or(truth.is_finite(), is_class) {
                let wanted = if classes.is_some() { "the index of a class" } else { "finite" };
                return Err(Error::Unfit(format!("the label of row {row} is {truth}, which is not {wanted}")));
            }
            tally.add(prediction, truth);
        }
        Ok(tally)
    }

    pub(crate) fn examples(&self) -> usize {
        self.loss.count
    }

    pub(crate) fn add(&mut self, prediction: &Prediction, truth: f64) {
        let answer = &prediction.answer;
        let is_answered = prediction.abstain.is_none();
        self.loss.add(answer.loss(truth));
        self.coverage.add(answer.covers(truth));
        self.abstained.add(!is_answered);
        if is_answered {
            self.answered_loss.add(answer.loss(truth));
        }
        if let Some(cost) = self.rule.cost_of(prediction, truth) {
            self.cost.add(cost);
        }
        if self.rule.decision.tolerance.is_some() {
            self.missed.add(self.rule.is_wrong(answer, truth));
            if is_answered {
                self.answered_missed.add(self.rule.is_wrong(answer, truth));
            }
        }
        match answer {
            Answer::Class { class, probabilities, set } => {
                self.size.add(set.len() as f64);
                // A class that the model lacks has no probability, and so no finite log loss.
                if let Some(probability) = probabilities.get(truth as usize) {
                    self.nll.add(-probability.max(f64::MIN_POSITIVE).ln());
                }
                self.classes.add(*class, probabilities, truth as usize);
            }
            &Answer::Value { mean, std, lower, upper, coverage, ref distribution } => {
                self.size.add(upper - lower);
                self.nll.add((((mean - truth) / std).powi(2) + TAU.ln()) / 2.0 + std.ln());
                self.values.absolute_errors.push((mean - truth).abs());
                self.values.crps.add(distribution.crps(truth));
                self.values.interval_score.add(interval_score(lower, upper, coverage, truth));
            }
        }
    }

    /// There must be at least one example.
    pub(crate) fn scores(&self) -> Result<Scores> {
        let common = Scores {
            n: self.examples(),
            nll: self.nll.get(),
            coverage: self.coverage.get(),
            abstain_rate: self.abstained.get(),
            mean_cost: self.cost.get(),
            miss_rate: self.missed.get(),
            answered_miss_rate: self.answered_missed.get(),
            ..Scores::default()
        };
        if self.classes.labels.is_empty() {
            let mut errors = self.values.absolute_errors.clone();
            errors.sort_by(f64::total_cmp);
            return Ok(Scores {
                rmse: self.loss.get().map(f64::sqrt),
                answered_rmse: self.answered_loss.get().map(f64::sqrt),
                mae: Mean { sum: errors.iter().sum(), count: errors.len() }.get(),
                median_error: errors.get(errors.len() / 2).copied(),
                crps: self.values.crps.get(),
                interval_score: self.values.interval_score.get(),
                interval_width: self.size.get(),
                ..common
            });
        }
        let ClassTally { brier, confidences, entropies, is_right, .. } = &self.classes;
        let selective = Selective::new(entropies, is_right)?;
        Ok(Scores {
            accuracy: self.loss.get().map(|wrong| 1.0 - wrong),
            answered_accuracy: self.answered_loss.get().map(|wrong| 1.0 - wrong),
            set_size: self.size.get(),
            roc_auc: self.classes.roc_auc(),
            brier: brier.get(),
            ece: Some(expected_calibration_error(confidences, is_right, Binning::EqualWidth, CALIBRATION_BINS)?),
            selective_auc: Some(selective.auc()),
            selective_auc_paper: Some(selective.auc_paper()),
            ..common
        })
    }

    /// The precision and the recall of each of the model's classes.
    pub(crate) fn class_scores(&self, classes: &[String]) -> Result<Vec<(String, ClassScores)>> {
        let scores = ClassScores::of_each(&self.classes.answers, &self.classes.labels, classes.len() + 1)?;
        Ok(classes.iter().cloned().zip(scores).collect())
    }
}

impl ClassTally {
    fn add(&mut self, answer: usize, probabilities: &[f64], label: usize) {
        let label = label.min(probabilities.len());
        let more_likely =
            |best: usize, class: usize| if probabilities[class] > probabilities[best] { class } else { best };
        let likeliest = (0..probabilities.len()).fold(0, more_likely);
        let of_label = probabilities.get(label).copied().unwrap_or(0.0);
        let squares: f64 = probabilities.iter().map(|probability| probability * probability).sum();
        self.brier.add(squares - 2.0 * of_label + 1.0);
        self.confidences.push(probabilities[likeliest]);
        self.entropies.push(probabilities.iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum());
        self.is_right.push(likeliest == label);

        self.of_members.resize(probabilities.len(), Vec::new());
        if let Some(of_members) = self.of_members.get_mut(label) {
            of_members.push(of_label);
        }
        if self.labels.len().is_multiple_of(self.sample_step) {
            self.sample.push((label, probabilities.to_vec()));
        }
        if self.sample.len() * probabilities.len() > self.most_probabilities.max(100 * probabilities.len()) {
            self.sample = std::mem::take(&mut self.sample).into_iter().step_by(2).collect();
            self.sample_step *= 2;
        }
        self.answers.push(answer);
        self.labels.push(label);
    }

    /// The mean, over the classes that have examples, of the area for telling each from all others.
    fn roc_auc(&self) -> Option<f64> {
        let mut areas = Mean::default();
        for (class, of_members) in self.of_members.iter().enumerate() {
            let others = self.sample.iter().filter(|(label, _)| *label != class);
            let of_others: Vec<_> = others.map(|(_, probabilities)| probabilities[class]).collect();
            if let Ok(detection) = Detection::new(&of_others, of_members) {
                areas.add(detection.auroc());
            }
        }
        areas.get()
    }
}

#[cfg(test)]
mod tests {
    use fseb_metrics::Predictions;
    use ndarray::Array2;

    use super::*;

    fn prediction(probabilities: Vec<f64>) -> Prediction {
        let class = (0..probabilities.len()).max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b])).unwrap();
        Prediction::new(Answer::Class { class, probabilities, set: vec![class] }, 0.0, None)
    }

    #[test]
    fn a_tally_gives_the_scores_of_all_predictions_together_and_its_sample_stays_bounded() {
        let rows = 6000;
        let labels: Vec<_> = (0..rows).map(|row| row % 3).collect();
        let noise = |row: usize, class: usize| ((row * 3 + class) as f64 * 12.9898).sin() * 2.0;
        let logits =
            Array2::from_shape_fn((rows, 3), |(row, class)| noise(row, class) + f64::from(labels[row] == class));
        let all = Predictions::from_logits(logits.view()).unwrap();
        let expected = Scores::of_classes(&all.against(&labels).unwrap());
        let rule = Rule::default();
        for (tallies, tolerance_of_area) in [(1, 1e-9), (1000, 0.02)] {
            let mut tally = ScoreTally::new(&rule, tallies);
            for (probabilities, &label) in all.probabilities().outer_iter().zip(&labels) {
                tally.add(&prediction(probabilities.to_vec()), label as f64);
            }
            assert!(3 * tally.classes.sample.len() <= MOST_PROBABILITIES / tallies);
            let found = tally.scores().unwrap().entries();
            for (name, value) in expected.entries() {
                let tolerance = if name == "roc_auc" { tolerance_of_area } else { 1e-9 };
                assert!(found.iter().any(|entry| entry.0 == name && (entry.1 - value).abs() < tolerance), "{name}");
            }
        }
    }
}
