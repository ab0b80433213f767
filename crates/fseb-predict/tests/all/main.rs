//! Saved models, and what they predict.

mod forms;
mod mutations;
mod saved;
