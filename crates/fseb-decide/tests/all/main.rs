//! The promises of the crate, on simulated outputs of a model. Each is tried on hundreds of seeds.

mod classes;
mod comparisons;
mod decisions;
mod given;
mod groups;
mod later;
mod monitoring;
mod numbers;
mod rare_classes;
mod simulation;
mod tags;
