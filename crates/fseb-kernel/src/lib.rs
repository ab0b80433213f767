//! The function-space prior of FS-EB, on the host and in `f64`.
//!
//! With `H` the `M×D` features that a frozen network gives `M` context points,
//!
//! ```text
//! K = s·(H Hᵀ + b·11ᵀ) + I
//! R = τ_f/2 · Σ_k f_kᵀ K⁻¹ f_k
//! ```
//!
//! where `f_k` holds output `k` of the trained network at those points. `K` does not depend on the trained
//! weights, so nothing here is differentiated through. It is all `f64` because large features make a Cholesky
//! factorisation fail in `f32`.
//!
//! ```
//! use fseb_kernel::Kernel;
//! use ndarray::array;
//!
//! let features = array![[1.0, 0.0], [0.0, 2.0]]; // K = diag(2, 5)
//! let factor = Kernel::new(1.0, 0.0)?.factor(features.view())?;
//! let penalty = factor.penalty(array![[2.0], [5.0]].view(), 2.0)?;
//! assert!((penalty.value - 7.0).abs() < 1e-12);
//! # Ok::<(), fseb_kernel::Error>(())
//! ```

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
