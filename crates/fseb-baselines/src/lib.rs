#![doc = include_str!("../README.md")]

mod checks;
mod dropout;
mod eigen;
mod embedded;
mod heads;
mod laplace;
mod mahalanobis;
mod nearest_neighbour;

pub use dropout::{McDropout, McDropoutStep};
pub use embedded::Embedded;
pub use fseb_train::Error;
pub use laplace::LastLayerLaplace;
pub use mahalanobis::Mahalanobis;
pub use nearest_neighbour::NearestNeighbour;
