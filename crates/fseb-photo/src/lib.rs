#![doc = include_str!("../README.md")]

mod decode;
mod folder;
mod palette;
mod split_names;

use std::path::PathBuf;

pub use decode::{MAX_PIXELS, Unreadable, decode, decoding_memory, read};
pub use folder::{ClassFolders, Listing, is_named_as_photo};
pub use split_names::is_named_as_split;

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
