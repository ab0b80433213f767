//! Finding out whether the rows of a table depend on each other.
//!
//! Random folds tell how a model does on more rows of the same subjects and the same days. A cheap learner on a sample
//! shows whether it would do worse on new subjects or later days, and so whether those need a calibration of their own.

pub(crate) mod dates;
pub(crate) mod keys;
pub(crate) mod sample;
mod seasons;
mod trees;
