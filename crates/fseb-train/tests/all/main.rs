//! The trainer and its checkpoints.
#![cfg(feature = "cpu")]

mod checkpoints;
mod linear_gaussian;
mod training;
