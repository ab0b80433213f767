#![doc = include_str!("../README.md")]
//!
//! ## Where to start
//!
//! [`two_moons`] and [`gapped_curve`] are generated and [`digits`] is embedded. The [`Mnist`] family, [`Cifar`] and its
//! shifted test sets, [`Svhn`] and the [`Uci`] tables are files that a [`Store`] finds on this machine or downloads.

mod archive;
mod catalogue;
mod cifar;
mod corruption;
mod curve;
mod digits;
mod error;
mod idx;
mod moons;
mod shifted;
mod store;
mod svhn;
mod uci;

pub use catalogue::{Mnist, Split};
pub use cifar::Cifar;
pub use corruption::Corruption;
pub use curve::{CURVE_PIECES, gapped_curve};
pub use digits::digits;
pub use error::Error;
pub use moons::two_moons;
pub use shifted::{Cifar10C, Cifar10Point1};
pub use store::{DownloadProgress, RemoteFile, Store};
pub use svhn::Svhn;
pub use uci::Uci;
