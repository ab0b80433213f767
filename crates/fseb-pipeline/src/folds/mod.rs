//! Fitting a learner on each split, and predicting each example with the folds that held it out.

pub(crate) mod data;
pub(crate) mod early_stopping;
pub(crate) mod fold_ensemble;
pub(crate) mod learner;
pub(crate) mod likelihood;
pub(crate) mod member;
pub(crate) mod network_learner;
pub(crate) mod results;
pub(crate) mod weight_average;
