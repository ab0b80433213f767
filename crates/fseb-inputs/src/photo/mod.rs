//! Photos as inputs.

pub(crate) mod listing;
pub(crate) mod preprocessing;
