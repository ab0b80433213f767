//! Training an ensemble with one member for each split, and predicting each example with the members that held it out.

pub(super) mod data;
pub(super) mod early_stopping;
pub(super) mod fold_ensemble;
mod likelihood;
mod member;
pub(super) mod trainer;
mod weight_average;
