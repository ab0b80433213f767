//! `report.html`: how a model did on held-out data, for someone who must decide whether to trust it.

pub(crate) mod classes;
pub(crate) mod corruptions;
pub(crate) mod curves;
pub(crate) mod examples;
pub(crate) mod figures;
pub(crate) mod formatting;
pub(crate) mod importance;
pub(crate) mod page;
pub(crate) mod summary;
mod tags;
pub(crate) mod verdict;
