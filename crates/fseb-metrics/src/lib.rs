#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! [`Predictions`] checks probabilities or logits once. Set against labels, they give accuracy, likelihood,
//! calibration and selective prediction; [`Detection`] scores how well their uncertainty tells outside inputs
//! from ordinary ones. Every figure but the NLL and the Brier score is a fraction in `[0, 1]`. [`Gaussians`] does
//! the same for regression. Both can average the draws of a Bayesian network or an ensemble. A [`QuantileFunction`]
//! holds and scores the distribution of a number that is not Gaussian.
//!
//! Rows that a model did not train on also calibrate it: see [`Evaluation::temperature`], [`ConformalSets`],
//! [`ConformalIntervals`], and [`HeldOutScores`] for a threshold to abstain at.
//!
//! To act on predictions, [`ErrorBound`] limits the share of wrong answers and [`Costs`] picks the cheapest answer.
//! [`Histogram`] and [`Rise`] test whether new data has drifted.

mod calibration;
mod classes;
mod conformal;
mod costs;
mod detection;
mod drift;
mod error;
mod error_bound;
mod evaluation;
mod evidence;
mod exact_tests;
mod held_out;
mod mean_interval;
mod normal;
mod predictions;
mod quantiles;
mod recall_bound;
mod regression;
mod selective;
mod temperature;

pub use calibration::{Bin, Binning, expected_calibration_error};
pub use classes::ClassScores;
pub use conformal::{ConformalIntervals, ConformalSets, Promise};
pub use costs::Costs;
pub use detection::Detection;
pub use drift::{Event, Histogram, Rise, Shift};
pub use error::Error;
pub use error_bound::{BoundedThreshold, ErrorBound};
pub use evaluation::{Evaluation, Summary};
pub use evidence::Sampled;
pub use held_out::{HeldOutScores, Shortfall};
pub use mean_interval::MeanInterval;
pub use normal::{normal_level, normal_score};
pub use predictions::{Predictions, Uncertainty};
pub use quantiles::{QuantileFunction, interval_score};
pub use recall_bound::recall_threshold;
pub use regression::{Gaussians, IntervalScore, RegressionEvaluation, RegressionSummary};
pub use selective::{RiskCoverage, Selective};
