//! The kernel and its penalty.

mod oracle;
mod properties;
