//! Training on the features of a frozen backbone. Nothing here depends on what the backbone takes.

pub(super) mod blend;
pub(super) mod encoder;
pub(super) mod features;
pub(super) mod heads;
pub(super) mod near_copies;
pub(super) mod training_neighbours;
