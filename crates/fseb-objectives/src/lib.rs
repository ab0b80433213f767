#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! Implement [`Network`], pick a sampler from [`context`], and take the loss from an [`Objective`]: [`EbMap`], or the
//! baseline [`PsMap`]. Wrapped in [`Variational`], the same module is a Bayesian network for [`EbVi`], [`FsVi`] and
//! [`PsVi`]. Each takes the [`Categorical`] or the [`Gaussian`] likelihood.

mod checks;
mod eb_map;
mod frozen;
mod gaussian;
mod likelihood;
mod objective;
mod prior;
mod ps_map;
mod variational;
mod weights;

pub use eb_map::{EbMap, EbMapConfig, EbMapStep};
pub use fseb_context as context;
pub use fseb_data::{Batch, Seed};
pub use fseb_network::{Error, Input, Network, ReadBack, device_of, to_host};
pub use gaussian::Gaussian;
pub use likelihood::{Categorical, Likelihood};
pub use objective::{Loss, Objective};
pub use prior::{FeatureScale, FunctionPrior, PriorConfig, Strength};
pub use ps_map::{PsMap, PsMapConfig};
pub use variational::{EbVi, EbViStep, FsVi, FsViStep, PsVi, PsViStep, Sigma, Variational, ViConfig};
