//! Text as an input. It is a column of a table, which a frozen encoder turns into features.

pub(crate) mod encoder;
pub(crate) mod tokenizer;
