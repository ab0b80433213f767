//! Fine-tuning the upper blocks of a transformer, together with a head that was fitted on its frozen features. Nothing here
//! depends on what the transformer takes.

pub(crate) mod job;
pub(crate) mod network;
