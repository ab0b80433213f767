//! Training on the columns of text of a table. [`tables`](super::tables) does the rest.

pub(super) mod columns;
pub(super) mod pretrained;
