//! What is asked of a model, and what it answers.

use std::fmt;

use fseb_metrics::{Promise, QuantileFunction};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::explanation::Explanation;
use crate::words::{number, percent};

/// What is asked of predictions. It can differ from call to call, without training again.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Policy {
    /// How often a set or an interval should hold the truth. The default is 0.9.
    pub coverage: f64,
    /// The share of ordinary inputs to abstain on. The default is 0.05. With 0, every input is answered.
    ///
    /// It has no effect on a model whose [`Decision`](crate::Decision) has a bound on errors or a cost of abstaining.
    pub abstain_rate: f64,
    /// For whom sets keep their coverage. The default is each class.
    pub promise: Promise,
    /// Whether each prediction gets an [`Explanation`], which takes many times as long.
    pub explain: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { coverage: 0.9, abstain_rate: 0.05, promise: Promise::PerClass, explain: false }
    }
}

impl Policy {
    /// Sets [`coverage`](Self::coverage).
    pub fn with_coverage(self, coverage: f64) -> Self {
        Self { coverage, ..self }
    }

    /// Sets [`abstain_rate`](Self::abstain_rate).
    pub fn with_abstain_rate(self, abstain_rate: f64) -> Self {
        Self { abstain_rate, ..self }
    }

    /// Sets [`promise`](Self::promise).
    pub fn with_promise(self, promise: Promise) -> Self {
        Self { promise, ..self }
    }

    /// Sets [`explain`](Self::explain).
    pub fn with_explanations(self, explain: bool) -> Self {
        Self { explain, ..self }
    }

    /// Checks the ranges, as every prediction also does.
    pub fn check(&self) -> Result<()> {
        let Self { coverage, abstain_rate, .. } = *self;
        if !(coverage > 0.0 && coverage < 1.0) {
            return Err(Error::Setting(format!(
                "the coverage is {coverage}, but must be between 0 and 1, such as 0.9"
            )));
        }
        if !(0.0..1.0).contains(&abstain_rate) {
            let range = "at least 0 and below 1, such as 0.05";
            return Err(Error::Setting(format!("the abstain rate is {abstain_rate}, but must be {range}")));
        }
        Ok(())
    }
}

/// The part of a policy that a model keeps as its default. It is part of the model format.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPolicy {
    coverage: f64,
    abstain_rate: f64,
    sets_per_class: bool,
}

impl From<Policy> for SavedPolicy {
    fn from(Policy { coverage, abstain_rate, promise, .. }: Policy) -> Self {
        Self { coverage, abstain_rate, sets_per_class: promise == Promise::PerClass }
    }
}

impl From<SavedPolicy> for Policy {
    fn from(SavedPolicy { coverage, abstain_rate, sets_per_class }: SavedPolicy) -> Self {
        let promise = if sets_per_class { Promise::PerClass } else { Promise::Overall };
        Self { coverage, abstain_rate, promise, explain: false }
    }
}

/// A model's calibrated prediction for one input. In JSON, an interval's end is `null` if it is unbounded.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The best answer, which is there even if the model abstains.
    pub answer: Answer,
    /// The score that the abstain rate applies to. It is about `−log₁₀` of the share of ordinary inputs that are as ambiguous
    /// or as unfamiliar, so 2 is one in a hundred. It is 10 or more if a value is unlike any in training.
    pub uncertainty: f64,
    /// Why the answer should not be relied on, if so.
    pub abstain: Option<Reason>,
    /// What the prediction rests on, if the policy asked for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<Explanation>,
    /// Whether the input has a text that is longer than the encoder reads, so that only its beginning counted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_text_cut: bool,
}

impl Prediction {
    pub(crate) fn new(answer: Answer, uncertainty: f64, abstain: Option<Reason>) -> Self {
        Self { answer, uncertainty, abstain, because: None, is_text_cut: false }
    }

    /// Leaves out what could identify a training example: the exact extremes of a column, and unless `keeps_paths`, the
    /// paths of photos.
    pub fn conceal_training_data(&mut self, keeps_paths: bool) {
        if let Some(Reason::OutOfRange { range, .. }) = &mut self.abstain {
            *range = rounded_range(*range);
        }
        if let Some(Explanation::NearestPhotos { photos }) = &mut self.because {
            photos.iter_mut().for_each(|photo| photo.conceal(keeps_paths));
        }
    }

    /// Whether the model abstains because of the input itself, and not because of its answer.
    pub fn is_unfamiliar(&self) -> bool {
        use Reason::{Ambiguous, Costly, Imprecise, Risky};
        !matches!(self.abstain, None | Some(Ambiguous(_) | Imprecise | Risky { .. } | Costly { .. }))
    }
}

/// Widens a range to round numbers, by up to about an eighth of its width at each end.
pub(crate) fn rounded_range([low, high]: [f64; 2]) -> [f64; 2] {
    let least_step = if low < high { high - low } else { high.abs() } / 20.0;
    if !least_step.is_normal() {
        return [low, high];
    }
    let exponent = least_step.log10().floor() as i32;
    let power = 10_f64.powi(exponent);
    let multiple = [1.0, 2.0, 5.0].into_iter().find(|multiple| multiple * power >= least_step).unwrap_or(10.0);
    // Through text, three tenths become the float that is written as 0.3.
    let round =
        |steps: f64| format!("{}e{exponent}", steps * multiple).parse().unwrap_or(steps * multiple * power) + 0.0;
    [round((low / (multiple * power)).floor()), round((high / (multiple * power)).ceil())]
}

/// A class or a number, with its uncertainty.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Answer {
    /// A class. Classes are indices into [`Model::classes`](crate::Model::classes).
    #[non_exhaustive]
    Class {
        /// The likeliest class, or the cheapest if the model's [`Decision`](crate::Decision) has costs.
        class: usize,
        /// The probability of each class.
        probabilities: Vec<f64>,
        /// The conformal set, likeliest first.
        set: Vec<usize>,
    },
    /// A number, in the target's units.
    #[non_exhaustive]
    Value {
        /// The expected value.
        mean: f64,
        /// Its standard deviation.
        std: f64,
        /// The lower end of the conformal interval.
        lower: f64,
        /// The upper end.
        upper: f64,
        /// The coverage that the interval was asked to have.
        #[serde(skip)]
        coverage: f64,
        /// The whole calibrated distribution, which gives any [quantile](QuantileFunction::quantile).
        #[serde(skip)]
        distribution: Box<QuantileFunction>,
    },
}

/// Why a model abstains.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", content = "details", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// No class stands out. These two are the likeliest.
    Ambiguous([String; 2]),
    /// The predicted value has an unusually wide spread.
    Imprecise,
    /// The answer is too likely to be wrong for the bound on errors.
    #[non_exhaustive]
    Risky {
        /// The model's own chance that it is wrong.
        chance: f64,
    },
    /// Even the cheapest answer is expected to cost too much.
    #[non_exhaustive]
    Costly {
        /// What it is expected to cost.
        expected_cost: f64,
    },
    /// The input is unlike those of training.
    Unfamiliar,
    /// Training never had this category.
    #[non_exhaustive]
    UnseenCategory {
        /// The column.
        column: String,
        /// The category.
        value: String,
    },
    /// A number is far outside those of training.
    #[non_exhaustive]
    OutOfRange {
        /// The column.
        column: String,
        /// The number.
        value: f64,
        /// The least and the greatest in training.
        range: [f64; 2],
    },
    /// A value is missing that training always had.
    #[non_exhaustive]
    Missing {
        /// The column.
        column: String,
    },
    /// A cell of a file is not of its column's kind. See [`Model::open_table_with`](crate::Model::open_table_with).
    #[non_exhaustive]
    Unreadable {
        /// The column.
        column: String,
        /// The text of the cell.
        value: String,
    },
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ambiguous([first, second]) => write!(f, "ambiguous between {first} and {second}"),
            Self::Imprecise => write!(f, "imprecise: the interval is unusually wide"),
            Self::Risky { chance } => {
                write!(f, "risky: a {} chance of an error is too high for the bound", percent(*chance))
            }
            Self::Costly { expected_cost } => write!(f, "costly: the expected cost is {}", number(*expected_cost)),
            Self::Unfamiliar => write!(f, "unfamiliar: unlike the training data"),
            Self::UnseenCategory { column, value } => write!(f, "unseen category in {column}: {value}"),
            Self::OutOfRange { column, value, range: [low, high] } => {
                let value = if value.abs() < 1e15 { value.to_string() } else { format!("{value:e}") };
                write!(f, "out of range in {column}: {value} (training had {low} to {high})")
            }
            Self::Unreadable { column, value } => write!(f, "unreadable value in {column}: {value}"),
            Self::Missing { column } => write!(f, "missing value in {column} (training had none)"),
        }
    }
}
