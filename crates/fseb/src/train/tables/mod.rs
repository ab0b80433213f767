//! Training on a table. It comes from a file, a frame or arrays, and [`data`] holds what the pipeline calls.

mod binning;
mod columns;
mod compact;
mod contexts;
pub(super) mod data;
mod describe;
mod disturbance;
pub(crate) mod from_arrays;
pub(super) mod from_file;
pub(super) mod from_frame;
mod importance;
mod linear;
mod missing_marks;
mod networks;
mod numbered_classes;
mod outliers;
mod roles;
pub(super) mod settings;
mod spellings;
mod split;
mod target;
mod text;
mod text_networks;
mod warnings;
