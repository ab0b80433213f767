//! The list of the tasks and of their calibrations, as a model saves them.

use std::ops::Deref;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::classes::calibration::ClassCalibration;
use crate::classes::task::Classes;
use crate::error::{Error, Result};
use crate::numbers::calibration::ValueCalibration;
use crate::numbers::gaussian::GaussianCalibration;
use crate::numbers::residuals::ResidualCalibration;
use crate::numbers::task::Numbers;
use crate::policy::Policy;
use crate::prediction::Reason;
use crate::tags::calibration::TagCalibration;
use crate::tags::task::Tags;
use crate::task::{Calibrator, Distributions, Task};
use crate::truth::Truth;
use crate::uncertainty_rule::UncertaintyRule;

/// One of the tasks. It has the methods of [`Task`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum AnyTask {
    /// The model predicts a class.
    Classify(Classes),
    /// The model predicts a number.
    Regress(Numbers),
    /// The model predicts any number of tags.
    Tags(Tags),
}

impl Deref for AnyTask {
    type Target = dyn Task;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Classify(task) => task,
            Self::Regress(task) => task,
            Self::Tags(task) => task,
        }
    }
}

impl AnyTask {
    /// The task of telling these classes apart.
    pub fn classify(classes: Vec<String>) -> Self {
        Self::Classify(Classes::new(classes))
    }

    /// The same task, for the predictions of a model that fseb did not train.
    #[must_use]
    pub fn for_given(self) -> Self {
        match self {
            Self::Classify(task) => Self::Classify(Classes { is_given: true, ..task }),
            Self::Regress(task) => Self::Regress(Numbers { bins: None, ..task }),
            Self::Tags(task) => Self::Tags(task),
        }
    }

    /// Whether this truth has a class or a tag that the model lacks.
    pub fn lacks(&self, truth: Truth) -> bool {
        truth.tags().unknown() > 0 || self.classes().is_some_and(|classes| truth.class() >= classes.len())
    }

    /// A truth as people read it: the name of a class, a rounded number, or the tags joined by `|`.
    pub fn name_of(&self, truth: Truth) -> String {
        match truth {
            Truth::Tags(tags) => tags.joined(self.tags().unwrap_or_default()),
            Truth::Number(number) => {
                let class = self.classes().and_then(|classes| classes.get(truth.class()));
                class.cloned().unwrap_or_else(|| fseb_message::number(number))
            }
        }
    }

    /// The task of a detector, for which class 1 is an out-of-distribution input.
    pub fn detection() -> Self {
        Self::classify(vec!["familiar".into(), "unfamiliar".into()])
    }
}

/// The log-odds that each input is out of distribution, from the distributions of [`AnyTask::detection`].
pub fn novelty(distributions: &Distributions) -> Vec<f64> {
    distributions.outer_iter().map(|row| row[1].ln() - row[0].ln()).collect()
}

/// One of the [`Calibrator`]s.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum AnyCalibrator {
    Classes(ClassCalibration),
    #[serde(rename = "distributions")]
    Numbers(Box<ValueCalibration>),
    Residuals(Box<ResidualCalibration>),
    Tags(TagCalibration),
    /// Only saved models have this.
    #[serde(rename = "values")]
    Gaussian(GaussianCalibration),
}

/// Evaluates `$body` with a calibrator and its task as their own types. It fails if they do not belong together.
macro_rules! paired {
    ($calibrator:ident = $any:expr, $task:ident => $body:expr) => {
        match ($any, $task) {
            (AnyCalibrator::Classes($calibrator), AnyTask::Classify($task)) => Ok($body),
            (AnyCalibrator::Numbers($calibrator), AnyTask::Regress($task)) => Ok($body),
            (AnyCalibrator::Residuals($calibrator), AnyTask::Regress($task)) => Ok($body),
            (AnyCalibrator::Gaussian($calibrator), AnyTask::Regress($task)) => Ok($body),
            (AnyCalibrator::Tags($calibrator), AnyTask::Tags($task)) => Ok($body),
            _ => Err(Error::OtherTask),
        }
    };
}

impl AnyCalibrator {
    /// Fits to the distributions of some held-out examples.
    pub(crate) fn fit(task: &AnyTask, distributions: &Distributions, truths: &[Truth]) -> Result<Self> {
        let numbers = &Vec::from_iter(truths.iter().map(|truth| truth.number()));
        Ok(match task {
            AnyTask::Classify(task) => Self::Classes(ClassCalibration::fit(task, distributions, numbers)?),
            AnyTask::Regress(task @ Numbers { bins: None, .. }) => {
                Self::Residuals(ResidualCalibration::fit(task, distributions, numbers)?.into())
            }
            AnyTask::Regress(task) => Self::Numbers(ValueCalibration::fit(task, distributions, numbers)?.into()),
            AnyTask::Tags(task) => Self::Tags(TagCalibration::fit(task, distributions, truths)?),
        })
    }

    pub(crate) fn answers(&self, task: &AnyTask, rows: &Distributions, policy: &Policy) -> Result<Vec<Answer>> {
        paired!(calibrator = self, task => calibrator.answers(task, rows, policy)?)
    }

    pub(crate) fn ambiguities(&self, task: &AnyTask, rows: &Distributions, rule: UncertaintyRule) -> Result<Vec<f64>> {
        paired!(calibrator = self, task => calibrator.ambiguities(task, rows, rule)?)
    }

    pub(crate) fn reason_of_ambiguity(&self, task: &AnyTask, answer: &Answer) -> Result<Reason> {
        paired!(calibrator = self, task => calibrator.reason_of_ambiguity(task, answer))
    }

    pub(crate) fn explained(&self, task: &AnyTask, of_members: &[Array2<f32>], answer: &Answer) -> Result<Vec<f64>> {
        paired!(calibrator = self, task => calibrator.explained(task, of_members, answer)?)
    }

    pub(crate) fn shortfall(&self, task: &AnyTask, policy: &Policy) -> Result<Option<String>> {
        paired!(calibrator = self, task => calibrator.shortfall(task, policy))
    }

    pub(crate) fn narrow(&mut self, task: &AnyTask, held_out: &Distributions, savings: &[f64]) -> Result<()> {
        paired!(calibrator = self, task => calibrator.narrow(task, held_out, savings)?)
    }

    pub(crate) fn note(&self, _task: &AnyTask) -> Result<Option<String>> {
        paired!(calibrator = self, _task => calibrator.note())
    }

    pub(crate) fn width_factor(&self, _task: &AnyTask) -> Result<f64> {
        paired!(calibrator = self, _task => calibrator.width_factor())
    }
}
