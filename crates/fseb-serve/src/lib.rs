#![doc = include_str!("../README.md")]

mod answers;
mod body;
mod connections;
mod description;
mod failure;
mod limits;
mod metrics;
mod queue;
mod routes;
mod server;
mod worker;

pub use limits::Limits;
pub use server::Server;
