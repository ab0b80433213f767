//! The kernels, against Burn's own operations and against distributions.
#![cfg(feature = "kernels")]

mod against_stock;
mod known_gradient;
mod noise;
mod transformer;
