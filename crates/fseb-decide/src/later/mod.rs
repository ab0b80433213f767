//! Inputs that lie past the last date of training.
//!
//! Training makes forecasts from several *origins*: it trains on the rows up to a date, and predicts those after it. The
//! *horizon* of a forecast is its distance from its origin. The errors show whether a trend goes on, and how they grow.

pub(crate) mod forecasts;
pub(crate) mod horizons;
pub(crate) mod trend;
