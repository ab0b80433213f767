//! The traits that hold all that depends on what is predicted, such as a class, a number or tags.
//!
//! [`any_task`](crate::any_task) lists the types that implement them.

use std::fmt::Debug;
use std::ops::Range;

use ndarray::{Array1, Array2, Array3, ArrayView2, s};

use crate::answer::Answer;
use crate::decision::Decision;
use crate::error::Result;
use crate::policy::Policy;
use crate::prediction::Reason;
use crate::scores::Scores;
use crate::target::Target;
use crate::truth::Truth;
use crate::uncertainty_rule::UncertaintyRule;

/// Predictive distributions, one to a row, in a form that can be averaged. Each [`Task`] says what the columns are.
pub type Distributions = Array2<f64>;

/// What a model predicts, and what its outputs then mean.
pub trait Task: Debug + Send + Sync {
    /// The names of the classes, if there are any.
    fn classes(&self) -> Option<&[String]> {
        None
    }

    /// The names of the tags, if there are any.
    fn tags(&self) -> Option<&[String]> {
        None
    }

    /// The names of the classes or of the tags, each of which has a probability. A number has none.
    fn names(&self) -> Option<&[String]> {
        self.classes().or(self.tags())
    }

    /// The number of outputs that a model needs.
    fn outputs(&self) -> usize;

    /// Whether a task that was read from a file is complete.
    fn is_valid(&self) -> bool;

    /// The outputs that say "I don't know", unless they are all 0.
    fn prior_mean(&self) -> Option<Vec<f64>> {
        None
    }

    /// The form in which a model learns this truth.
    fn target(&self, truth: Truth) -> Target;

    /// Mixes the outputs of the draws of one member of an ensemble, at a temperature.
    fn mixture(&self, draws: &[Array2<f32>], temperature: f64) -> Result<Distributions>;

    /// Takes the predictions of a model that fseb did not train, for a task that [expects them](crate::AnyTask::for_given).
    fn distributions_of_given(&self, predictions: ArrayView2<f64>) -> Distributions;

    /// Whether a temperature changes the [held-out loss](Target::held_out_loss).
    fn has_temperature(&self) -> bool;

    /// Widens the mean of several members' distributions by the variance between the members, if averaging has not done so.
    fn add_disagreement(&self, _mean: &mut Distributions, _factor: f64, _variances: &Array1<f64>) {}

    /// The scores of ignoring the inputs. `training` has every target that some model trains on.
    fn baseline(&self, training: &[Target], parts: &[BaselinePart]) -> Scores;

    /// The scores that the mean [loss](Answer::loss) of so many examples gives.
    fn scores_of_loss(&self, examples: usize, mean_loss: Option<f64>) -> Scores;

    /// Begins to add up the scores that only this task has. So many `scorers` share the memory.
    fn scorer(&self, scorers: usize) -> Box<dyn Scorer>;

    /// Refuses the settings of a decision that have no meaning for this task.
    fn check(&self, decision: &Decision) -> Result<()>;

    /// Divides the [predicted numbers](Answer::as_number) into the groups whose shares monitoring compares.
    fn prediction_groups(&self, held_out: &[f64]) -> PredictionGroups;
}

/// What held-out examples have shown of the distributions of one task. It is part of the model format.
pub(crate) trait Calibrator {
    type Task: Task;

    /// The calibrated answer for each row, with its conformal set or interval.
    fn answers(&self, task: &Self::Task, distributions: &Distributions, policy: &Policy) -> Result<Vec<Answer>>;

    /// How uncertain the answer for each row is, on any scale.
    fn ambiguities(&self, task: &Self::Task, distributions: &Distributions, rule: UncertaintyRule) -> Result<Vec<f64>>;

    /// The reason to abstain on a familiar input whose answer is too uncertain.
    fn reason_of_ambiguity(&self, task: &Self::Task, answer: &Answer) -> Reason;

    /// The quantity whose changes explain this answer, for each row of the outputs of each member.
    fn explained(&self, task: &Self::Task, of_members: &[Array2<f32>], answer: &Answer) -> Result<Vec<f64>>;

    /// Says what there were too few held-out examples to promise under this policy.
    fn shortfall(&self, task: &Self::Task, policy: &Policy) -> Option<String>;

    /// Says what the held-out examples chose, if that is worth a note.
    fn note(&self) -> Option<String> {
        None
    }

    /// Allows for squared errors that are lower on new rows than on the `held_out` ones, by these `savings`.
    fn narrow(&mut self, _task: &Self::Task, _held_out: &Distributions, _savings: &[f64]) -> Result<()> {
        Ok(())
    }

    /// About how wide the distributions of new inputs are, beside those of the held-out examples.
    fn width_factor(&self) -> f64 {
        1.0
    }
}

/// Adds up the scores of one task, an answer at a time.
pub trait Scorer {
    /// Adds an example. `is_answered` is false if the model abstained on it.
    fn add(&mut self, answer: &Answer, truth: Truth, is_answered: bool);

    /// The scores of the examples so far, of which there must be at least one.
    fn scores(&self) -> Result<Scores>;

    /// The precision and the recall of each of so many classes or tags.
    fn class_scores(&self, _classes: usize) -> Result<Vec<fseb_metrics::ClassScores>> {
        Ok(Vec::new())
    }
}

/// Some held-out targets, and those from which a baseline may predict them.
#[derive(Debug, Clone)]
pub struct BaselinePart {
    /// The baseline learns from these.
    pub training: Vec<Target>,
    /// It is scored on these.
    pub held_out: Vec<Target>,
}

/// Ranges of predicted numbers.
#[derive(Debug, Clone)]
pub struct PredictionGroups {
    /// The name of each.
    pub names: Vec<String>,
    /// The least number of each but the first.
    pub cuts: Vec<f64>,
}

/// These columns of every draw, as `[draws, rows, columns]`.
pub(crate) fn stacked(draws: &[Array2<f32>], columns: Range<usize>) -> Array3<f64> {
    let mut stack = Array3::zeros((draws.len(), draws[0].nrows(), columns.len()));
    for (mut layer, draw) in stack.outer_iter_mut().zip(draws) {
        layer.zip_mut_with(&draw.slice(s![.., columns.clone()]), |to, &from| *to = f64::from(from));
    }
    stack
}
