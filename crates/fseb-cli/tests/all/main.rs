//! The command, run as a user runs it.

mod backends;
#[cfg(feature = "cpu")]
mod cells;
mod cluster;
mod common;
#[cfg(feature = "cpu")]
mod decisions;
#[cfg(feature = "cpu")]
mod encoders;
#[cfg(feature = "cpu")]
mod exports;
#[cfg(feature = "cpu")]
mod fine_tuning;
#[cfg(all(feature = "cpu", unix))]
mod folders;
#[cfg(feature = "cpu")]
mod formats;
#[cfg(feature = "cpu")]
mod given;
#[cfg(feature = "cpu")]
mod hub;
#[cfg(feature = "cpu")]
mod many_files;
#[cfg(feature = "cpu")]
mod photos;
#[cfg(feature = "cpu")]
mod privacy;
#[cfg(feature = "cpu")]
mod scores;
#[cfg(feature = "cpu")]
mod serve;
#[cfg(feature = "cpu")]
mod tables;
#[cfg(feature = "cpu")]
mod tags;
#[cfg(feature = "cpu")]
mod text;
#[cfg(feature = "cpu")]
mod updates;
