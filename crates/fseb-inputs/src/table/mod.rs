//! Tables as inputs.
//!
//! A row goes through two forms. Its *compact* form has one number for each cell and then the features of its text, and is how
//! a table is kept in memory. Each batch is then *expanded* into the inputs of a network, where a category takes many inputs.

pub(crate) mod checks;
pub(crate) mod concealing;
pub(crate) mod embedded;
pub(crate) mod expand;
pub(crate) mod given;
pub(crate) mod histograms;
pub(crate) mod keys;
pub(crate) mod schema;
mod succession;
pub(crate) mod text;
pub(crate) mod truths;
