//! A BERT-style encoder of sentences.

use std::fmt;

use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{BlockShape, NormPlacement, Pooling, TransformerBlocks};
use ndarray::ArcArray2;
use serde::{Deserialize, Serialize};

use super::tensors::{SCALES, TOKEN_VECTORS, matrix, tensor};
use super::{TransformerConfig, UpperBlocks, take_blocks, with_blocks};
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
    /// Builds the encoder on a device without autodiff. Weights that nothing else shares are freed as they are packed.
    pub fn build(&self, weights: Weights, device: &Device) -> Result<SentenceEncoder, Error> {
        self.build_blocks(weights, self.transformer.blocks, device)
    }

    /// Builds the last blocks, `count` at most, to be trained on this device. The frozen encoder of those below gives them its
    /// [hidden states](SentenceEncoder::hidden_states).
    pub fn split(
        &self,
        weights: &Weights,
        count: usize,
        device: &Device,
    ) -> Result<(SentenceEncoder, UpperBlocks), Error> {
        let upper = self.transformer.upper(count);
        let lower = self.build_blocks(weights.clone(), upper.start, &device.clone().without_autodiff())?;
        Ok((lower, UpperBlocks::new(weights, self.shape()?, upper, device)?))
    }

    fn shape(&self) -> Result<BlockShape, Error> {
        self.transformer.shape(NormPlacement::After, self.pooling)
    }

    fn build_blocks(&self, mut weights: Weights, count: usize, device: &Device) -> Result<SentenceEncoder, Error> {
        let shape = self.shape()?;
        if self.vocabulary == 0 {
            return Err(Error::ZeroSize("inputs"));
        }
        let token_vectors = TokenVectors::of(&weights, [self.vocabulary, shape.width])?;
        let position_vectors = tensor(&weights, "pos_embed", &[self.positions, shape.width])?.iter().copied().collect();
        let blocks = take_blocks(&mut weights, shape, count, device)?;
        Ok(SentenceEncoder {
            config: *self,
            token_vectors,
            position_vectors,
            blocks,
            others: weights,
            device: device.clone(),
        })
    }
}

/// The vector of each token. It shares its values with the weights that it was found in.
enum TokenVectors {
    Float(ArcArray2<f32>),
    Int8 { values: ArcArray2<i8>, scales: Vec<f32> },
}

impl TokenVectors {
    fn of(weights: &Weights, shape: [usize; 2]) -> Result<Self, Error> {
        match weights.shared_int8(TOKEN_VECTORS) {
            Some(values) => {
                let scales =
                    tensor(weights, &format!("{TOKEN_VECTORS}{SCALES}"), &shape[..1])?.iter().copied().collect();
                Ok(Self::Int8 { values: matrix(TOKEN_VECTORS, Some(values), shape)?, scales })
            }
            None => matrix(TOKEN_VECTORS, weights.shared(TOKEN_VECTORS), shape).map(Self::Float),
        }
    }

    fn add_to(&self, sums: &mut [f32], token: usize) {
        match self {
            Self::Float(values) => sums.iter_mut().zip(values.row(token)).for_each(|(sum, value)| *sum += value),
            Self::Int8 { values, scales } => {
                sums.iter_mut()
                    .zip(values.row(token))
                    .for_each(|(sum, &value)| *sum += f32::from(value) * scales[token]);
            }
        }
    }
}

/// A frozen BERT (Devlin et al., 2019) or a relative of it, which turns the tokens of each sentence into one vector of features.
pub struct SentenceEncoder {
    config: SentenceEncoderConfig,
    /// The two tables stay on the host, since a batch reads only a few of their rows.
    token_vectors: TokenVectors,
    position_vectors: Vec<f32>,
    blocks: TransformerBlocks,
    /// All its tensors but those of the blocks.
    others: Weights,
    device: Device,
}

impl SentenceEncoder {
    /// Returns `[sentences, width]`. Sentences may differ in length, and are not padded.
    pub fn features(&self, sentences: &[impl AsRef<[u32]>]) -> Result<Tensor<2>, Error> {
        let (embedded, lengths) = self.embed(sentences)?;
        Ok(self.blocks.forward(embedded, &lengths))
    }

    /// Returns `[tokens, width]` as its last block leaves them, with one sentence after another.
    pub fn hidden_states(&self, sentences: &[impl AsRef<[u32]>]) -> Result<Tensor<2>, Error> {
        let (embedded, lengths) = self.embed(sentences)?;
        Ok(self.blocks.hidden_states(embedded, &lengths))
    }

    /// The weights that it was built from.
    pub fn weights(&self) -> Weights {
        with_blocks(&self.others, &self.blocks)
    }

    /// Returns the vector of each token in its position, and the number of tokens of each sentence.
    fn embed(&self, sentences: &[impl AsRef<[u32]>]) -> Result<(Tensor<2>, Vec<usize>), Error> {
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
                if token as usize >= vocabulary {
                    return Err(Error::Inputs(format!("the token {token} is past the vocabulary of {vocabulary}")));
                }
                let start = embedded.len();
                embedded.extend_from_slice(of_position);
                self.token_vectors.add_to(&mut embedded[start..], token as usize);
            }
        }
        Ok((Tensor::from_data(TensorData::new(embedded, [rows, width]), &self.device), lengths))
    }
}

impl fmt::Debug for SentenceEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SentenceEncoder").field("config", &self.config).finish_non_exhaustive()
    }
}
