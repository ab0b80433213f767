//! Comparing new, unlabelled inputs with those of training.

mod base_rates;
pub(crate) mod findings;
pub(crate) mod tally;
