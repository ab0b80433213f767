#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! [`TrainConfig`] makes a [`Trainer`], whose [`Run`] can pause and give a [`Checkpoint`]. [`MethodConfig`] trains by a
//! method that is chosen at run time.

mod average;
mod batches;
mod checkpoint;
mod cluster;
mod config;
mod ensemble;
mod error;
mod loader;
mod method;
mod optimizer;
mod orthogonalise;
mod overlap;
mod parallel;
mod parameters;
mod predict;
mod reporter;
mod run;
mod schedule;
mod trainer;

pub use checkpoint::Checkpoint;
pub use cluster::{Alone, Cluster};
pub use config::TrainConfig;
pub use ensemble::{Ensemble, Member};
pub use error::Error;
pub use fseb_network::Backend;
pub use method::{Fit, Method, MethodConfig, PriorMean};
pub use optimizer::Optimizer;
pub use parallel::in_parallel;
pub use predict::{features_and_outputs, predict};
pub use run::Run;
pub use schedule::Schedule;
pub use trainer::{Progress, Trainer};
