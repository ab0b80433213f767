#![doc = include_str!("../README.md")]

mod abstention;
mod branch;
mod cells;
mod checks;
mod classes;
mod dates;
mod encodings;
mod export;
mod graph;
mod keys;
mod networks;
mod numbers;
mod proto;
mod spellings;
mod splitting;
mod value;

pub use export::Onnx;
