//! Tables as inputs.
//!
//! A row goes through two forms. Its *compact* form has one number for each cell and then the features of its text, and is how
//! a table is kept in memory. Each batch is then *expanded* into the inputs of a network, where a category takes many inputs.

mod checks;
pub(crate) mod column_changes;
pub(crate) mod embedded;
mod expand;
pub(crate) mod explain;
mod histograms;
pub(crate) mod networks;
pub(crate) mod schema;
pub(crate) mod truths;
