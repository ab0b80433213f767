//! From calibrated predictions to answers that respect costs and a bound on errors.

pub(crate) mod rule;
pub(crate) mod settings;
