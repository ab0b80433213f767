//! Photos as inputs.

pub(crate) mod classes;
pub(crate) mod networks;
pub(crate) mod preprocessing;
pub(crate) mod table;
