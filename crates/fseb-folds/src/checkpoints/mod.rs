//! Keeping an unfinished training, and going on with it.

pub(crate) mod folder;
pub(crate) mod resume;
pub(crate) mod shared;
