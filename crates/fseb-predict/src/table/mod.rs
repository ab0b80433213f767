//! Predicting the rows of a table, and their text.

pub(crate) mod column_changes;
pub(crate) mod description;
pub(crate) mod explain;
pub(crate) mod file;
pub(crate) mod networks;
pub(crate) mod predictor;
pub(crate) mod remarks;
pub(crate) mod segments;
