#![doc = include_str!("../README.md")]

mod decode;
mod folder;
mod palette;

use std::path::PathBuf;

pub use decode::{MAX_PIXELS, Unreadable, decode, read};
pub use folder::{ClassFolders, Listing};

/// Why a folder of photos could not be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct FolderError {
    /// The folder, or the place in it.
    pub path: PathBuf,
    /// What is wrong, and the remedy.
    pub cause: String,
}
