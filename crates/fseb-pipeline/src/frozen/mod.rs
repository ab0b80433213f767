//! Training on the features of a frozen backbone. Nothing here depends on what the backbone takes.

pub(crate) mod blend;
pub(crate) mod encoder;
pub(crate) mod features;
pub(crate) mod heads;
pub(crate) mod near_copies;
pub(crate) mod training_neighbours;
