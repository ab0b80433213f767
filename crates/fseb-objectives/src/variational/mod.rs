//! Gaussian distributions over the weights of any network, and the three objectives that train them.

mod common;
mod config;
mod eb_vi;
mod fs_vi;
mod posterior;
mod ps_vi;

pub use config::ViConfig;
pub use eb_vi::EbVi;
pub use fs_vi::{FsVi, FsViStep};
pub use posterior::{Sigma, Variational};
pub use ps_vi::PsVi;

use burn::tensor::Tensor;
use fseb_data::Batch;

use crate::prior::Joint;
use posterior::Noise;

/// A prepared step of [`EbVi`].
#[derive(Debug)]
pub struct EbViStep<X, Y> {
    joint: Joint<X>,
    targets: Y,
    noise: Vec<Noise>,
}

/// A prepared step of [`PsVi`].
#[derive(Debug)]
pub struct PsViStep<X, Y> {
    batch: Batch<X, Y>,
    noise: Vec<Noise>,
}

/// The mean of at least one term.
fn mean(terms: Vec<Tensor<1>>) -> Tensor<1> {
    let count = terms.len() as f64;
    terms.into_iter().reduce(Tensor::add).expect("the settings ask for at least one draw") / count
}
