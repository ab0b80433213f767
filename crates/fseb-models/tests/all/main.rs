//! The networks and their weights.

mod transformers;
mod weights;
mod zoo;
