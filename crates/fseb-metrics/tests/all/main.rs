//! The metrics, against recorded values and their properties.

mod calibration;
mod cases;
mod decisions;
mod properties;
mod quantiles;
mod regression;
