//! `report.html`: how a model did on held-out data, for someone who must decide whether to trust it.

mod classes;
pub(super) mod corruptions;
pub(super) mod examples;
pub(super) mod figures;
mod formatting;
pub(super) mod held_out;
mod importance;
pub(super) mod page;
mod summary;
mod verdict;
