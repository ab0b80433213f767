//! The types that say what is to be computed. The kernels and the stock operations both take them.

pub(crate) mod embedding;
pub(crate) mod engine;
pub(crate) mod layer;
pub(crate) mod summand;
pub(crate) mod transformer;
pub(crate) mod update;
