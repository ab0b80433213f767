//! The runner of the experiments.

#[cfg(feature = "mpi")]
mod cluster;
mod command_line;
mod common;
mod images;
mod own;
mod runner;
