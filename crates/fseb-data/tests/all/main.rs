//! Data sets, batches and images.

mod data;
mod images;
