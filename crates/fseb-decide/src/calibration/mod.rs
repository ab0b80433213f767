//! From the outputs of a model to calibrated answers, one uncertainty and a reason to abstain.

pub(crate) mod abstention;
pub(crate) mod averaging;
pub(crate) mod cross_fit;
pub(crate) mod fitted;
