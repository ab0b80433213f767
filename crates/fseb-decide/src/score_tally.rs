//! Adding up the scores of predictions one at a time, so that the predictions need not be kept.

use fseb_metrics::ClassScores;

use crate::any_task::AnyTask;
use crate::error::Result;
use crate::mean::Mean;
use crate::prediction::Prediction;
use crate::rule::Rule;
use crate::scores::Scores;
use crate::task::Scorer;
use crate::truth::Truth;

/// The scores of some predictions so far. [`Decider::tally`](crate::Decider::tally) makes one.
pub struct ScoreTally<'a> {
    task: &'a AnyTask,
    rule: &'a Rule,
    of_task: Box<dyn Scorer>,
    coverage: Mean,
    abstained: Mean,
    cost: Mean,
    missed: Mean,
    answered_missed: Mean,
}

impl<'a> ScoreTally<'a> {
    /// Begins one of so many `tallies`, which share the memory. The rule must be the one that the predictions obey.
    pub(crate) fn new(task: &'a AnyTask, rule: &'a Rule, tallies: usize) -> Self {
        let [coverage, abstained, cost, missed, answered_missed] = [Mean::default(); 5];
        Self { task, rule, of_task: task.scorer(tallies), coverage, abstained, cost, missed, answered_missed }
    }

    /// The number of examples so far.
    pub fn examples(&self) -> usize {
        self.coverage.count()
    }

    /// Adds an example. A class that the model lacks has the index after the last.
    pub fn add(&mut self, prediction: &Prediction, truth: impl Into<Truth>) {
        let truth = truth.into();
        let answer = &prediction.answer;
        let is_answered = prediction.abstain.is_none();
        self.of_task.add(answer, truth, is_answered);
        self.coverage.add(answer.covers(truth));
        self.abstained.add(!is_answered);
        if let Some(cost) = self.rule.cost_of(prediction, truth) {
            self.cost.add(cost);
        }
        if self.rule.decision.tolerance.is_some() {
            self.missed.add(self.rule.is_wrong(answer, truth));
            if is_answered {
                self.answered_missed.add(self.rule.is_wrong(answer, truth));
            }
        }
    }

    /// The scores. There must be at least one example.
    pub fn scores(&self) -> Result<Scores> {
        Ok(Scores {
            n: self.examples(),
            coverage: self.coverage.get(),
            abstain_rate: self.abstained.get(),
            mean_cost: self.cost.get(),
            miss_rate: self.missed.get(),
            answered_miss_rate: self.answered_missed.get(),
            ..self.of_task.scores()?
        })
    }

    /// The name, the precision and the recall of each class or tag.
    pub fn class_scores(&self) -> Result<Vec<(String, ClassScores)>> {
        let classes = self.task.names().unwrap_or_default();
        Ok(classes.iter().cloned().zip(self.of_task.class_scores(classes.len())?).collect())
    }
}
