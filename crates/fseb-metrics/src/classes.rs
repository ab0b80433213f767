//! Scores of each class.

use crate::{Detection, Error, Evaluation};

/// How well the answers find one class.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ClassScores {
    /// The number of examples of the class.
    pub examples: usize,
    /// The share of the answers that name the class and are right, if any names it.
    pub precision: Option<f64>,
    /// The share of its examples that are answered rightly, if it has any.
    pub recall: Option<f64>,
}

impl ClassScores {
    /// Scores each of so many `classes`, from the class that was answered for each example and its label.
    pub fn of_each(answers: &[usize], labels: &[usize], classes: usize) -> Result<Vec<Self>, Error> {
        if answers.len() != labels.len() {
            return Err(Error::Lengths { predictions: answers.len(), labels: labels.len() });
        }
        let [mut named, mut examples, mut right] = [(); 3].map(|()| vec![0; classes]);
        for (row, (&answer, &label)) in answers.iter().zip(labels).enumerate() {
            if answer.max(label) >= classes {
                return Err(Error::Label { row, label: answer.max(label), classes });
            }
            named[answer] += 1;
            examples[label] += 1;
            right[label] += usize::from(answer == label);
        }
        Ok((0..classes).map(|class| Self::of_counts(examples[class], named[class], right[class])).collect())
    }

    /// Scores a class that has so many `examples`, that so many answers `named`, and so many of those `right`.
    pub fn of_counts(examples: usize, named: usize, right: usize) -> Self {
        let share_of = |whole: usize| (whole > 0).then(|| right as f64 / whole as f64);
        Self { examples, precision: share_of(named), recall: share_of(examples) }
    }
}

impl Evaluation<'_> {
    /// The chance that an example of a class gets a higher probability of it than another example does, averaged over
    /// the classes that have examples. There is none if all examples are of one class.
    pub fn roc_auc(&self) -> Option<f64> {
        self.mean_over(0..self.predictions.probabilities().ncols(), Detection::auroc)
    }

    /// The average precision of finding the rarer of two classes, or else its mean over the classes that have examples.
    /// Probabilities that say nothing get the share of the class.
    pub fn average_precision(&self) -> Option<f64> {
        let classes = self.predictions.probabilities().ncols();
        let rarer = usize::from(2 * self.labels.iter().filter(|&&label| label == 1).count() <= self.labels.len());
        self.mean_over(if classes == 2 { rarer..rarer + 1 } else { 0..classes }, Detection::aupr)
    }

    /// The mean of a score of telling each of these classes from all others.
    fn mean_over(&self, classes: std::ops::Range<usize>, score_of: fn(&Detection) -> f64) -> Option<f64> {
        let ln_probabilities = self.predictions.ln_probabilities();
        let mut scores = Vec::new();
        for class in classes {
            let [mut others, mut members] = [Vec::new(), Vec::new()];
            for (&score, &label) in ln_probabilities.column(class).iter().zip(self.labels) {
                let side = if label == class { &mut members } else { &mut others };
                side.push(score.max(f64::MIN));
            }
            scores.extend(Detection::new(&others, &members).map(|detection| score_of(&detection)));
        }
        (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
    }

    /// How wrong each label looks, from 0 to 1: the probability of all other classes. The predictions must be made by
    /// models that did not train on these examples.
    pub fn suspicion(&self) -> Vec<f64> {
        let probabilities = self.predictions.probabilities();
        self.labels.iter().enumerate().map(|(row, &label)| 1.0 - probabilities[[row, label]]).collect()
    }
}
