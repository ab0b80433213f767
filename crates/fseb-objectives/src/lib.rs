//! Function-Space Empirical Bayes (Rudner, Kapoor, Qiu and Wilson, ICML 2023) for any Burn module.
//!
//! Implement [`Network`] for your module, pick a sampler of context points from [`context`], and take the loss
//! from an [`Objective`]: [`EbMap`], or the baseline [`PsMap`]. Wrapped in [`Variational`], the same module is a
//! Bayesian network for [`EbVi`], [`FsVi`] and [`PsVi`]. Each takes the [`Categorical`] or the [`Gaussian`] likelihood.
//! This crate turns on no backend.
//!
//! ```no_run
//! use burn::optim::{AdamWConfig, GradientsParams};
//! use fseb_objectives::context::UniformBox;
//! use fseb_objectives::{Batch, EbMapConfig, Error, Network, Objective, Seed};
//! # use burn::tensor::Tensor;
//!
//! # fn train<N: Network<Input = Tensor<2>>>(
//! #     mut model: N, table: ndarray::Array2<f32>, batches: Vec<(Tensor<2>, Vec<usize>)>,
//! # ) -> Result<N, Error> {
//! let seed = Seed::new(0);
//! let contexts = UniformBox::around(table.view(), 4.0)?;
//! let objective = EbMapConfig::new(table.nrows()).init(&model, contexts, seed)?;
//! let mut optimizer = AdamWConfig::new().init();
//! for (step, (inputs, targets)) in batches.into_iter().enumerate() {
//!     let loss = objective.loss(&model, Batch { inputs, targets }, seed.at(step))?;
//!     let gradients = GradientsParams::from_grads(loss.total().backward(), &model);
//!     model = optimizer.step(0.01, model, gradients);
//! }
//! # Ok(model)
//! # }
//! ```

mod eb_map;
mod error;
mod frozen;
mod gaussian;
mod input;
mod likelihood;
mod network;
mod objective;
mod prior;
mod ps_map;
mod read_back;
mod variational;
mod weights;

pub use eb_map::{EbMap, EbMapConfig, EbMapStep};
pub use error::Error;
pub use fseb_context as context;
pub use fseb_data::{Batch, Seed};
pub use gaussian::Gaussian;
pub use input::Input;
pub use likelihood::{Categorical, Likelihood};
pub use network::{Network, device_of};
pub use objective::{Loss, Objective};
pub use prior::{FeatureScale, FunctionPrior, PriorConfig, Strength};
pub use ps_map::{PsMap, PsMapConfig};
pub use read_back::{ReadBack, to_host};
pub use variational::{EbVi, EbViStep, FsVi, FsViStep, PsVi, PsViStep, Sigma, Variational, ViConfig};
