//! The task of predicting a number.

mod binning;
pub(crate) mod bins;
pub(crate) mod calibration;
mod fit;
pub(crate) mod gaussian;
pub(crate) mod residuals;
mod scorer;
pub(crate) mod task;
