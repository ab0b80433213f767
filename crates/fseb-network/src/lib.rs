#![doc = include_str!("../README.md")]

mod backend;
mod devices;
mod error;
mod input;
mod network;
mod read_back;

pub use backend::{Backend, BackendError};
pub use devices::{DeviceKind, FoundDevice, Placement, is_host};
pub use error::Error;
pub use input::Input;
pub use network::{Network, device_of};
pub use read_back::{ReadBack, to_host};
