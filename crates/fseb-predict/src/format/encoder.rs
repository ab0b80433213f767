//! How a model describes its frozen encoder. It is part of the model format.

use fseb_models::VisionTransformerConfig;
use serde::{Deserialize, Serialize};

use crate::text::encoder::TextEncoderSpec;

/// The names of a frozen encoder's tensors begin with this.
pub const ENCODER_PREFIX: &str = "encoder.";

/// A frozen transformer, whose features the ensembles take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EncoderSpec {
    /// A vision transformer.
    Photos(VisionTransformerConfig),
    /// A sentence encoder.
    Text(TextEncoderSpec),
}
