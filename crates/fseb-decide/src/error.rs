//! The error type of the crate.

use std::fmt;

use fseb_message::{Message, listed, message};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why outputs could not be calibrated, decided on or scored.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The coverage of a policy is out of its range.
    Coverage(f64),
    /// The abstain rate of a policy is out of its range.
    AbstainRate(f64),
    /// A setting of a decision is out of its range, or is for another task.
    Setting {
        /// Its name.
        name: &'static str,
        /// What is wrong, as the rest of a sentence that begins with the name.
        why: &'static str,
    },
    /// A bound on the errors of a number was given no tolerance.
    NoTolerance,
    /// An abstain rate was given beside a setting that takes its place.
    RateBesideDecision,
    /// A setting names a class that the model lacks.
    UnknownClass {
        /// The setting.
        setting: &'static str,
        /// The name.
        name: String,
        /// The model's classes.
        classes: Vec<String>,
    },
    /// The model was exported, and so has lost the [`Record`](crate::Record) of its held-out examples.
    Exported {
        /// What the record was needed for.
        purpose: &'static str,
    },
    /// The model keeps no [`Record`](crate::Record) of its held-out examples.
    NoRecord {
        /// What the record was needed for.
        purpose: &'static str,
    },
    /// A calibration or a record does not belong to its task.
    OtherTask,
    /// Outputs, truths or parts are not of one length, or there are none.
    Lengths {
        /// The number of examples.
        examples: usize,
        /// The number of the values that should be one for each.
        found: usize,
    },
    /// An output of a model is infinite, or not a number.
    NotFinite,
    /// There are no inputs to monitor.
    NothingToMonitor,
    /// A statistic could not be computed.
    Metrics(fseb_metrics::Error),
}

impl Error {
    /// Whether the cause lies in what was asked for, and not in the model or the data.
    pub fn is_of_setting(&self) -> bool {
        use Error::{AbstainRate, Coverage, NoTolerance, RateBesideDecision, Setting, UnknownClass};
        matches!(
            self,
            Coverage(_) | AbstainRate(_) | Setting { .. } | NoTolerance | RateBesideDecision | UnknownClass { .. }
        )
    }

    /// The error in words.
    pub fn message(&self) -> Message {
        let setting = Message::setting;
        match self {
            Self::Coverage(coverage) => {
                message!["the coverage is {coverage}, but must be between 0 and 1, such as 0.9"]
            }
            Self::AbstainRate(rate) => {
                message!["the abstain rate is {rate}, but must be at least 0 and below 1, such as 0.05"]
            }
            Self::Setting { name, why } => message![setting(name), " {why}"],
            Self::NoTolerance => {
                let why = " for a number: the largest miss that is not an error";
                message![setting("max_error"), " needs ", setting("tolerance"), why]
            }
            Self::RateBesideDecision => {
                let others = message![setting("max_error"), " or ", setting("abstain_cost")];
                message![setting("abstain_rate"), " does not go with ", others, ", which take its place"]
            }
            Self::UnknownClass { setting: which, name, classes } => {
                message![setting(which), " names {name:?}, which is none of the classes ", listed(classes)]
            }
            Self::Exported { purpose } => message!["an exported model does not keep what {purpose} needs"]
                .with_help("use the model that it was exported from"),
            Self::NoRecord { purpose } => {
                let why = "since an earlier release or other code trained it";
                message!["this model does not keep what {purpose} needs, {why}"].with_help("train it again")
            }
            Self::OtherTask => "the calibration or the held-out examples are of another task".into(),
            Self::Lengths { examples, found } => message!["there are {examples} examples, and {found} values for them"],
            Self::NotFinite => "an output of the model is not finite".into(),
            Self::NothingToMonitor => "there are no inputs to monitor".into(),
            Self::Metrics(error) => error.to_string().into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(f)
    }
}

impl std::error::Error for Error {}

impl From<fseb_metrics::Error> for Error {
    fn from(error: fseb_metrics::Error) -> Self {
        Self::Metrics(error)
    }
}
