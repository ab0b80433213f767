//! A trained model, and what can be done with it.

mod description;
pub(crate) mod evaluation;
pub(crate) mod export;
pub(crate) mod labelled;
pub(crate) mod loaded;
pub(crate) mod monitor;
pub(crate) mod predict;
pub(crate) mod short_forms;
mod timm;
mod truths;
