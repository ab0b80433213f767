//! What a model predicted from rolling origins.

use fseb_metrics::Sampled;

use crate::outputs::Uncalibrated;
use crate::task::Distributions;
use crate::truth::Truth;

/// The forecasts of a training.
#[derive(Debug, Clone)]
pub struct Forecasts {
    /// The name of the column of dates.
    pub column: String,
    /// Whether horizons are in days, and not in the unit of plain numbers such as years.
    pub in_days: bool,
    /// The forecasts from each origin. There may be none.
    pub origins: Vec<Origin>,
    /// The past as the final model sees it.
    pub past: Past,
}

/// The forecasts of a model that trained on the rows up to one date.
#[derive(Debug, Clone)]
pub struct Origin {
    /// Its outputs for later rows, each with its [horizon](crate::Situation::horizon).
    pub outputs: Uncalibrated,
    /// The truth of each of those rows.
    pub truths: Vec<Truth>,
    /// The group and the weight of each. Rows that may err together, such as those of one day, have one group at every origin.
    pub sampled: Vec<Sampled>,
    /// The past as this model sees it.
    pub past: Past,
}

/// Some training rows, each predicted as if it had the last date. Their errors then show how the target has moved.
#[derive(Debug, Clone)]
pub struct Past {
    /// How long before the last date each row is.
    pub ages: Vec<f64>,
    /// What is predicted for each.
    pub distributions: Distributions,
    /// The truth of each.
    pub truths: Vec<Truth>,
}
