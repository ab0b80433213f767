#![doc = include_str!("../README.md")]

mod error;
mod factor;
mod kernel;
mod kl;
mod solver;

pub use error::Error;
pub use factor::{Factor, Penalty, Precision};
pub use kernel::{Form, Kernel};
pub use kl::{Divergence, GaussianHead};
pub use solver::Solver;
