#![doc = include_str!("../README.md")]

mod message;
mod saved;
mod wording;
mod words;

pub use message::Message;
pub use wording::{Setting, Wording};
pub use words::{counted, listed, number, percent, shortened};
