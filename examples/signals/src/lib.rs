//! A convolutional network tells slow waves from fast ones. Each of the two programs trains it with FS-EB, and then calls [`ship`].

mod data;
mod network;
mod shipping;

pub use data::{CLASSES, Signals};
pub use network::WaveNetwork;
pub use shipping::ship;
