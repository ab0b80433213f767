//! Training on photos, which folders or a table label. [`data`] holds what the pipeline calls.

mod backbone;
mod contexts;
pub(super) mod data;
pub(crate) mod files;
pub(super) mod labels_table;
mod networks;
pub(crate) mod pretrained;
pub(super) mod settings;
mod split;
mod starting_point;
mod store;
mod whole_network;
