#![doc = include_str!("../README.md")]

mod access;
mod answers;
mod body;
mod connections;
mod description;
mod failure;
mod limits;
mod metrics;
mod photos;
mod predict;
mod queue;
mod routes;
mod server;
mod slices;
mod worker;

pub use limits::Limits;
pub use server::Server;
