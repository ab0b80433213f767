//! A BERT-style encoder of sentences.

use std::fmt;

use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{NormPlacement, Pooling, TransformerBlocks};
use serde::{Deserialize, Serialize};

use super::{TransformerConfig, values};
use crate::{Error, Weights};

/// The settings of a [`SentenceEncoder`]. [`import_bert`](Self::import_bert) reads them from the hub's files.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SentenceEncoderConfig {
    /// Its blocks.
    #[serde(flatten)]
    pub transformer: TransformerConfig,
    /// The number of different tokens.
    pub vocabulary: usize,
    /// The most tokens of a sentence.
    pub positions: usize,
    /// How the tokens of a sentence become its features.
    pub pooling: Pooling,
}

impl SentenceEncoderConfig {
    /// Builds the encoder on a device without autodiff.
    pub fn build(&self, weights: &Weights, device: &Device) -> Result<SentenceEncoder, Error> {
        let width = self.transformer.width;
        Ok(SentenceEncoder {
            config: *self,
            token_vectors: values(weights, "token_embed", &[self.vocabulary, width])?.into(),
            position_vectors: values(weights, "pos_embed", &[self.positions, width])?.into(),
            blocks: self.transformer.build(weights, NormPlacement::After, self.pooling, device)?,
            device: device.clone(),
        })
    }
}

/// A frozen BERT (Devlin et al., 2019), which turns the tokens of each sentence into one vector of features.
pub struct SentenceEncoder {
    config: SentenceEncoderConfig,
    /// The two tables stay on the host, since a batch reads only a few of their rows.
    token_vectors: Vec<f32>,
    position_vectors: Vec<f32>,
    blocks: TransformerBlocks,
    device: Device,
}

impl SentenceEncoder {
    /// Returns `[sentences, width]`. Sentences may differ in length, and are not padded.
    pub fn features(&self, sentences: &[impl AsRef<[u32]>]) -> Result<Tensor<2>, Error> {
        let SentenceEncoderConfig { transformer: TransformerConfig { width, .. }, vocabulary, positions, .. } =
            self.config;
        let lengths: Vec<_> = sentences.iter().map(|tokens| tokens.as_ref().len()).collect();
        if lengths.is_empty() || lengths.iter().any(|length| !(1..=positions).contains(length)) {
            return Err(Error::Inputs(format!("there must be sentences, each of 1 to {positions} tokens")));
        }
        let rows = lengths.iter().sum();
        let mut embedded = Vec::with_capacity(rows * width);
        for tokens in sentences {
            for (&token, of_position) in tokens.as_ref().iter().zip(self.position_vectors.chunks(width)) {
                let unknown = || Error::Inputs(format!("the token {token} is past the vocabulary of {vocabulary}"));
                let of_token = self.token_vectors.chunks(width).nth(token as usize).ok_or_else(unknown)?;
                embedded.extend(of_token.iter().zip(of_position).map(|(a, b)| a + b));
            }
        }
        let embedded = Tensor::from_data(TensorData::new(embedded, [rows, width]), &self.device);
        Ok(self.blocks.forward(embedded, &lengths))
    }
}

impl fmt::Debug for SentenceEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SentenceEncoder").field("config", &self.config).finish_non_exhaustive()
    }
}
