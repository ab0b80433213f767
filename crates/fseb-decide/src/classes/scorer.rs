//! The scores that only a classifier has.

use fseb_metrics::{Binning, ClassScores, Detection, HeldOutScores, Selective, expected_calibration_error};

use crate::answer::{Answer, likeliest};
use crate::error::Result;
use crate::mean::{Mean, finite_mean};
use crate::scores::Scores;
use crate::task::Scorer;
use crate::truth::Truth;

/// The areas under the ROC curves compare each example with about this many probabilities of other examples at most.
const MOST_PROBABILITIES: usize = 1 << 22;
const CALIBRATION_BINS: usize = 10;

/// A truth past the model's classes is a class that the model lacks, on which every answer is wrong.
#[derive(Default)]
pub(crate) struct ClassScorer {
    errors: Mean,
    answered_errors: Mean,
    nll: Mean,
    set_size: Mean,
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

impl ClassScorer {
    pub(crate) fn new(scorers: usize) -> Self {
        Self { sample_step: 1, most_probabilities: MOST_PROBABILITIES / scorers, ..Self::default() }
    }

    fn add_to_sample(&mut self, label: usize, probabilities: &[f64]) {
        if self.labels.len().is_multiple_of(self.sample_step) {
            self.sample.push((label, probabilities.to_vec()));
        }
        if self.sample.len() * probabilities.len() > self.most_probabilities.max(100 * probabilities.len()) {
            self.sample = std::mem::take(&mut self.sample).into_iter().step_by(2).collect();
            self.sample_step *= 2;
        }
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

    /// That of the rarer of two classes, or else the mean over the classes that have examples.
    fn average_precision(&self) -> Option<f64> {
        let mut classes: Vec<_> = (0..self.of_members.len()).collect();
        if let [first, second] = &self.of_members[..] {
            classes = vec![usize::from(second.len() <= first.len())];
        }
        finite_mean(classes.into_iter().filter_map(|class| self.average_precision_of(class)))
    }

    /// The mean, over the examples of a class, of the precision of flagging all that are at least as likely to be of it.
    fn average_precision_of(&self, class: usize) -> Option<f64> {
        let others = self.sample.iter().filter(|(label, _)| *label != class);
        let of_others = HeldOutScores::new(others.map(|(_, probabilities)| probabilities[class]).collect()).ok()?;
        let of_members = HeldOutScores::new(self.of_members[class].clone()).ok()?;
        let stands_for = (self.labels.len() - of_members.rows()) as f64 / of_others.rows() as f64;
        let reaching = |scores: &HeldOutScores, least: f64| {
            (scores.rows() - scores.scores().partition_point(|&score| score < least)) as f64
        };
        finite_mean(of_members.scores().iter().map(|&least| {
            let found = reaching(&of_members, least);
            found / (found + stands_for * reaching(&of_others, least))
        }))
    }
}

impl Scorer for ClassScorer {
    fn add(&mut self, answer: &Answer, truth: Truth, is_answered: bool) {
        let Answer::Class { class, probabilities, set } = answer else { return };
        self.errors.add(answer.loss(truth));
        if is_answered {
            self.answered_errors.add(answer.loss(truth));
        }
        self.set_size.add(set.len() as f64);

        let label = truth.class().min(probabilities.len());
        let of_label = probabilities.get(label).copied();
        self.of_members.resize(probabilities.len(), Vec::new());
        // A class that the model lacks has no probability, and so no finite log loss.
        if let Some(of_label) = of_label {
            self.nll.add(-of_label.max(f64::MIN_POSITIVE).ln());
            self.of_members[label].push(of_label);
        }
        let squares: f64 = probabilities.iter().map(|probability| probability * probability).sum();
        self.brier.add(squares - 2.0 * of_label.unwrap_or(0.0) + 1.0);

        let likeliest = likeliest(probabilities);
        self.confidences.push(probabilities[likeliest]);
        self.entropies.push(probabilities.iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum());
        self.is_right.push(likeliest == label);

        self.add_to_sample(label, probabilities);
        self.answers.push(*class);
        self.labels.push(label);
    }

    fn scores(&self) -> Result<Scores> {
        let Self { confidences, entropies, is_right, .. } = self;
        let selective = Selective::new(entropies, is_right)?;
        Ok(Scores {
            accuracy: self.errors.get().map(|wrong| 1.0 - wrong),
            answered_accuracy: self.answered_errors.get().map(|wrong| 1.0 - wrong),
            nll: self.nll.get(),
            set_size: self.set_size.get(),
            roc_auc: self.roc_auc(),
            average_precision: self.average_precision(),
            brier: self.brier.get(),
            ece: Some(expected_calibration_error(confidences, is_right, Binning::EqualWidth, CALIBRATION_BINS)?),
            selective_auc: Some(selective.auc()),
            selective_auc_paper: Some(selective.auc_paper()),
            ..Scores::default()
        })
    }

    fn class_scores(&self, classes: usize) -> Result<Vec<ClassScores>> {
        let mut scores = ClassScores::of_each(&self.answers, &self.labels, classes + 1)?;
        scores.truncate(classes);
        Ok(scores)
    }
}

#[cfg(test)]
mod tests {
    use fseb_metrics::Predictions;
    use ndarray::Array2;

    use super::*;

    #[test]
    fn a_scorer_gives_the_scores_of_all_predictions_together_and_its_sample_stays_bounded() {
        let rows = 6000;
        let labels: Vec<_> = (0..rows).map(|row| row % 3).collect();
        let noise = |row: usize, class: usize| ((row * 3 + class) as f64 * 12.9898).sin() * 2.0;
        let logits =
            Array2::from_shape_fn((rows, 3), |(row, class)| noise(row, class) + f64::from(labels[row] == class));
        let all = Predictions::from_logits(logits.view()).unwrap();
        let expected = Scores::of_classes(&all.against(&labels).unwrap());

        for (scorers, tolerance_of_area) in [(1, 1e-9), (1000, 0.02)] {
            let mut scorer = ClassScorer::new(scorers);
            for (probabilities, &label) in all.probabilities().outer_iter().zip(&labels) {
                let probabilities = probabilities.to_vec();
                let answer = Answer::Class { class: likeliest(&probabilities), probabilities, set: Vec::new() };
                scorer.add(&answer, Truth::Number(label as f64), true);
            }
            assert!(3 * scorer.sample.len() <= MOST_PROBABILITIES / scorers);
            let found = scorer.scores().unwrap().entries();
            for (name, value) in expected.entries() {
                let tolerance = if ["roc_auc", "average_precision"].contains(&name) { tolerance_of_area } else { 1e-9 };
                assert!(found.iter().any(|entry| entry.0 == name && (entry.1 - value).abs() < tolerance), "{name}");
            }
        }
    }
}
