#![doc = include_str!("../README.md")]

mod checkpoints;
mod data;
mod destination;
mod early_stopping;
mod fold_ensemble;
mod learner;
mod likelihood;
mod member;
mod network_learner;
mod predecessor;
mod recipe;
mod results;
mod single_network;
mod weight_average;

pub use checkpoints::resume::{finished_model, open_checkpoints};
pub use checkpoints::shared::Checkpoints;
pub use data::{Examples, FoldData, sampler_from_fn};
pub use destination::{Destination, Existing};
pub use early_stopping::History;
pub use fold_ensemble::FoldEnsemble;
pub use learner::{FoldJob, FoldSchedule, FoldTrainer, Learner};
pub use network_learner::{NetworkLearner, Start};
pub use predecessor::{Predecessor, Succession};
pub use recipe::{Recipe, RecipeSettings};
pub use results::{Fold, FoldResults};
pub use single_network::SingleNetwork;
