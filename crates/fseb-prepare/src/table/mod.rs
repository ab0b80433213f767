//! From a file or a frame to labelled columns. [`prepared`] holds the steps in order.

pub(crate) mod columns;
pub(crate) mod copies;
pub(crate) mod counted_time;
pub(crate) mod dependence;
pub(crate) mod describe;
pub(crate) mod from_file;
pub(crate) mod from_frame;
pub(crate) mod given;
pub(crate) mod missing_marks;
pub(crate) mod near_copies;
pub(crate) mod numbered_classes;
pub(crate) mod origins;
pub(crate) mod outliers;
pub(crate) mod prepared;
pub(crate) mod probe;
pub(crate) mod roles;
pub(crate) mod serial_numbers;
pub(crate) mod settings;
pub(crate) mod spellings;
pub(crate) mod split;
pub(crate) mod target;
pub(crate) mod warnings;
