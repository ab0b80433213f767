//! The scores that only a model of tags has.

use fseb_metrics::{Binning, ClassScores, expected_calibration_error};
use ndarray::aview1;

use crate::answer::Answer;
use crate::error::Result;
use crate::mean::{Mean, finite_mean};
use crate::scores::Scores;
use crate::tag_set::TagSet;
use crate::target::Target;
use crate::task::Scorer;
use crate::truth::Truth;

const CALIBRATION_BINS: usize = 10;

/// How many tags were true, how many were answered, and how many were both.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct TagCounts {
    actual: usize,
    named: usize,
    right: usize,
}

impl TagCounts {
    pub(super) fn add(&mut self, answer: TagSet, truth: TagSet) {
        self.actual += truth.len();
        self.named += answer.len();
        self.right += answer.iter().filter(|&tag| truth.contains(tag)).count();
    }

    /// The harmonic mean of the precision and the recall. There is none if no tag was true or answered.
    pub(super) fn f1(&self) -> Option<f64> {
        let total = self.actual + self.named;
        (total > 0).then(|| 2.0 * self.right as f64 / total as f64)
    }

    fn scores(&self) -> ClassScores {
        ClassScores::of_counts(self.actual, self.named, self.right)
    }
}

/// A true tag that the model lacks is missed. Only the scores of probabilities and of single tags leave it out.
#[derive(Default)]
pub(super) struct TagScorer {
    all: TagCounts,
    answered: TagCounts,
    of_tags: Vec<TagCounts>,
    answered_errors: Mean,
    nll: Mean,
    brier: Mean,
    set_size: Mean,
    /// These two are of whole answers.
    confidences: Vec<f64>,
    is_right: Vec<bool>,
}

impl TagScorer {
    pub(super) fn new(tags: usize) -> Self {
        Self { of_tags: vec![TagCounts::default(); tags], ..Self::default() }
    }
}

impl Scorer for TagScorer {
    fn add(&mut self, answer: &Answer, truth: Truth, is_answered: bool) {
        let &Answer::Tags { tags, ref probabilities, risk, set } = answer else { return };
        let truth = truth.tags();
        self.all.add(tags, truth);
        if is_answered {
            self.answered.add(tags, truth);
            self.answered_errors.add(tags != truth);
        }
        for (tag, counts) in self.of_tags.iter_mut().enumerate() {
            counts.actual += usize::from(truth.contains(tag));
            counts.named += usize::from(tags.contains(tag));
            counts.right += usize::from(truth.contains(tag) && tags.contains(tag));
        }

        let squared_error = |(tag, probability): (usize, &f64)| (probability - f64::from(truth.contains(tag))).powi(2);
        self.brier.add(probabilities.iter().enumerate().map(squared_error).sum::<f64>());
        self.nll.add(Target::Tags(truth).nll(aview1(probabilities)));
        self.set_size.add(set.len() as f64);
        self.confidences.push(1.0 - risk);
        self.is_right.push(tags == truth);
    }

    fn scores(&self) -> Result<Scores> {
        let Self { confidences, is_right, .. } = self;
        let ClassScores { precision, recall, .. } = self.all.scores();
        Ok(Scores {
            micro_f1: self.all.f1(),
            macro_f1: finite_mean(self.of_tags.iter().filter_map(TagCounts::f1)),
            micro_precision: precision,
            micro_recall: recall,
            accuracy: finite_mean(is_right.iter().map(|&is_right| is_right.into())),
            answered_micro_f1: self.answered.f1(),
            answered_accuracy: self.answered_errors.get().map(|wrong| 1.0 - wrong),
            nll: self.nll.get(),
            brier: self.brier.get(),
            ece: Some(expected_calibration_error(confidences, is_right, Binning::EqualWidth, CALIBRATION_BINS)?),
            tag_set_size: self.set_size.get(),
            ..Scores::default()
        })
    }

    fn class_scores(&self, _: usize) -> Result<Vec<ClassScores>> {
        Ok(self.of_tags.iter().map(TagCounts::scores).collect())
    }
}
