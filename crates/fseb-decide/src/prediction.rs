//! A prediction, and the reasons to abstain from one.

use std::fmt;

use fseb_message::{number, percent};
use serde::Serialize;

use crate::answer::Answer;
use crate::explanation::Explanation;

/// An input that fails a check has at least this uncertainty. That of any other input stays below it.
pub const FAILED_CHECK_UNCERTAINTY: f64 = 10.0;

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
    /// How far the input lies past the last date of training, if it does. That is in days, unless the dates are plain numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub horizon: Option<f64>,
}

impl Prediction {
    pub(crate) fn new(answer: Answer, uncertainty: f64, abstain: Option<Reason>) -> Self {
        Self { answer, uncertainty, abstain, because: None, is_text_cut: false, horizon: None }
    }

    /// Abstains, since no held-out example was like this input.
    pub(crate) fn mark_untested(&mut self, reason: Reason) {
        if self.uncertainty < FAILED_CHECK_UNCERTAINTY || self.abstain.is_none() {
            self.abstain = Some(reason);
        }
        self.uncertainty = self.uncertainty.max(FAILED_CHECK_UNCERTAINTY + 1.0);
    }

    /// Abstains at any rate, since this value of a column could not be read.
    pub fn mark_unreadable(&mut self, column: &str, value: &str) {
        self.uncertainty = self.uncertainty.max(FAILED_CHECK_UNCERTAINTY + 1.0);
        self.abstain = Some(Reason::Unreadable { column: column.into(), value: value.into() });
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
        use Reason::{Ambiguous, AmbiguousTag, Costly, Imprecise, Risky};
        !matches!(self.abstain, None | Some(Ambiguous(_) | AmbiguousTag(_) | Imprecise | Risky { .. } | Costly { .. }))
    }
}

/// Widens a range to round numbers, by up to about an eighth of its width at each end.
pub fn rounded_range([low, high]: [f64; 2]) -> [f64; 2] {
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

/// Writes a horizon without decimals that are all zero.
pub(crate) fn show_horizon(horizon: f64) -> String {
    if horizon.fract() == 0.0 && horizon < 1e9 { horizon.to_string() } else { number(horizon) }
}

/// Why a model abstains.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", content = "details", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// No class stands out. These two are the likeliest.
    Ambiguous([String; 2]),
    /// The tags are unusually likely to be wrong. This one is the nearest to even odds.
    AmbiguousTag(String),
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
    /// A date is long before those of training.
    #[non_exhaustive]
    TooEarly {
        /// The column.
        column: String,
        /// The date.
        value: String,
    },
    /// A date is further past the last of training than any forecast was tested.
    #[non_exhaustive]
    TooLate {
        /// The column.
        column: String,
        /// How far the input lies past the last date.
        horizon: f64,
        /// How far forecasts were tested.
        tested: f64,
        /// Whether those two are days, and not in the column's own unit.
        in_days: bool,
    },
    /// The model's scores depend on a key, of which the input has a new value, and training had too few values to test that.
    #[non_exhaustive]
    NewKey {
        /// The columns of the key.
        key: String,
        /// The number of its values in training.
        groups: usize,
    },
    /// A value is missing that training always had.
    #[non_exhaustive]
    Missing {
        /// The column.
        column: String,
    },
    /// A cell of a file is not of its column's kind.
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
            Self::AmbiguousTag(tag) => write!(f, "ambiguous whether it has the tag {tag}"),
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
            Self::TooEarly { column, value } => {
                write!(f, "out of range in {column}: {value} (long before the dates of training)")
            }
            Self::TooLate { column, horizon, tested, in_days } => {
                let [horizon, tested] = [*horizon, *tested].map(show_horizon);
                let unit = if *in_days { " days" } else { "" };
                write!(f, "too late in {column}: {horizon}{unit} past training (tested up to {tested})")
            }
            Self::NewKey { key, groups } => {
                write!(f, "new {key}: the {groups} of training are too few to vouch for others")
            }
            Self::Unreadable { column, value } => write!(f, "unreadable value in {column}: {value}"),
            Self::Missing { column } => write!(f, "missing value in {column} (training had none)"),
        }
    }
}
