//! What happens to a table before a network sees it.

mod dependence;
mod held_out;
mod tags;
