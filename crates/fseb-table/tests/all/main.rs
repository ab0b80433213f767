//! Reading and writing tables.

mod any_bytes;
mod common;
mod saved_by_programs;
mod tables;
mod tags;
