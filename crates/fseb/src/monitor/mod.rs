//! Comparing new, unlabelled inputs with those of training.

pub(crate) mod findings;
#[cfg(feature = "report")]
mod page;
pub(crate) mod tally;
