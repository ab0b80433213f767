//! The kinds of input that a model takes. Each module says how an example becomes the inputs of a network, and runs the
//! networks of a trained model on it.

pub(crate) mod encoder;
pub(crate) mod photo;
pub(crate) mod table;
pub(crate) mod text;
