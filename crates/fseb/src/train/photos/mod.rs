//! Training on folders of photos. [`data`] holds what the pipeline calls.

mod backbone;
mod contexts;
pub(super) mod data;
mod files;
#[cfg(feature = "hub")]
mod hub;
mod networks;
pub(crate) mod pretrained;
pub(super) mod settings;
mod split;
mod starting_point;
mod store;
mod whole_network;
