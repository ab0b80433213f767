//! The kernels. They work on slices, and know nothing of Burn's tensors.
//!
//! Each is written once over [`pulp::Simd`]. Work is cut into tasks by shape alone, and partial sums are added in
//! a fixed order, so no result depends on the number of threads.

#[macro_use]
mod simd;

mod activation;
mod algorithm;
pub(crate) mod buffer;
mod direct;
pub(crate) mod embedding;
pub(crate) mod finish;
mod gemm;
pub(crate) mod layer;
pub(crate) mod noise;
mod pack;
pub(crate) mod peak;
mod prefetch;
pub(crate) mod product;
pub(crate) mod softmax_loss;
pub(crate) mod summand;
pub(crate) mod transformer;
pub(crate) mod update;
mod winograd;

pub(crate) use simd::Isa;
