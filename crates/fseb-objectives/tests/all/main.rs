//! The losses, against recorded values and closed forms.

mod common;
mod gaussian;
mod oracle;
mod prior;
mod tokens;
mod variational;
