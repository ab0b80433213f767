//! Predicting photos.

pub(crate) mod networks;
pub(crate) mod predictor;
pub(crate) mod sources;
