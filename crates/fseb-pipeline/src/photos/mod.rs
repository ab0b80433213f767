//! Training on photos, which folders or a table label. [`data`] and [`trained`] hold what the pipeline calls.

pub(crate) mod backbone;
pub(crate) mod classes;
pub(crate) mod contexts;
pub(crate) mod data;
pub(crate) mod files;
mod labels;
pub(crate) mod labels_table;
pub(crate) mod networks;
pub(crate) mod settings;
pub(crate) mod split;
pub(crate) mod starting_point;
pub(crate) mod store;
pub(crate) mod trained;
pub(crate) mod tuning;
pub(crate) mod whole_network;
