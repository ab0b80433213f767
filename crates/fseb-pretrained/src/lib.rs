#![doc = include_str!("../README.md")]

mod hub;
mod photos;
mod text;

pub use hub::{
    DEFAULT_RESNET, DEFAULT_TEXT_ENCODER, DEFAULT_TRANSFORMER, MULTILINGUAL_TEXT_ENCODER, Repository, Source,
};
pub use photos::{IMAGENET_CHANNELS, PretrainedKind, PretrainedNetwork, photo_repository};
pub use text::{PretrainedText, no_such_model};
