//! The task of predicting one of several classes.

pub(crate) mod calibration;
mod scaling;
pub(crate) mod scorer;
pub(crate) mod task;
