//! The task of predicting any number of tags for each input.

pub(crate) mod calibration;
mod platt;
mod scorer;
pub(crate) mod task;
