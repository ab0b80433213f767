//! How a model describes its frozen encoder. It is part of the model format.

use fseb_models::VisionTransformerConfig;
use serde::{Deserialize, Serialize};

use super::text::encoder::TextEncoderSpec;

/// The names of a frozen encoder's tensors begin with this.
pub(crate) const ENCODER_PREFIX: &str = "encoder.";

/// A frozen transformer, whose features the ensembles take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EncoderSpec {
    Photos(VisionTransformerConfig),
    Text(TextEncoderSpec),
}
