//! The scores that only a regression has.

use std::f64::consts::TAU;

use fseb_metrics::interval_score;

use crate::answer::Answer;
use crate::error::Result;
use crate::mean::{Mean, finite_mean};
use crate::scores::Scores;
use crate::task::Scorer;
use crate::truth::Truth;

#[derive(Default)]
pub(crate) struct NumberScorer {
    squared_error: Mean,
    answered_squared_error: Mean,
    nll: Mean,
    width: Mean,
    crps: Mean,
    interval_score: Mean,
    absolute_errors: Vec<f64>,
}

impl Scorer for NumberScorer {
    fn add(&mut self, answer: &Answer, truth: Truth, is_answered: bool) {
        let truth = truth.number();
        let &Answer::Value { mean, std, lower, upper, coverage, ref distribution } = answer else { return };
        self.squared_error.add(answer.loss(truth));
        if is_answered {
            self.answered_squared_error.add(answer.loss(truth));
        }
        self.nll.add((((mean - truth) / std).powi(2) + TAU.ln()) / 2.0 + std.ln());
        self.width.add(upper - lower);
        self.crps.add(distribution.crps(truth));
        self.interval_score.add(interval_score(lower, upper, coverage, truth));
        self.absolute_errors.push((mean - truth).abs());
    }

    fn scores(&self) -> Result<Scores> {
        let mut errors = self.absolute_errors.clone();
        errors.sort_by(f64::total_cmp);
        Ok(Scores {
            rmse: self.squared_error.get().map(f64::sqrt),
            answered_rmse: self.answered_squared_error.get().map(f64::sqrt),
            mae: finite_mean(errors.iter().copied()),
            median_error: errors.get(errors.len() / 2).copied(),
            nll: self.nll.get(),
            crps: self.crps.get(),
            interval_score: self.interval_score.get(),
            interval_width: self.width.get(),
            ..Scores::default()
        })
    }
}
