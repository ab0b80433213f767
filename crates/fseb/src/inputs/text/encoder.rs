//! A sentence encoder together with its tokenizer.

use burn::tensor::Device;
use fseb_models::{SentenceEncoder, SentenceEncoderConfig, Weights};
use fseb_objectives::to_host;
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::tokenizer::Tokenizer;
use crate::error::Result;
use crate::neighbours::unit_rows;

/// At most about this many tokens go through the network at once.
const BATCH_TOKENS: usize = 8192;

/// All of a text encoder but its weights. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TextEncoderSpec {
    pub network: SentenceEncoderConfig,
    /// The end of a text with more tokens than this is not read.
    pub most_tokens: usize,
    /// The contents of its `tokenizer.json`.
    pub tokenizer: String,
}

pub(crate) struct TextEncoder {
    pub tokenizer: Tokenizer,
    network: SentenceEncoder,
    pub width: usize,
}

impl TextEncoder {
    pub(crate) fn new(spec: &TextEncoderSpec, weights: &Weights, device: &Device) -> Result<Self> {
        Ok(Self {
            tokenizer: Tokenizer::new(&spec.tokenizer, spec.most_tokens)?,
            network: spec.network.build(weights, device)?,
            width: spec.network.transformer.width,
        })
    }

    /// Returns a vector of unit length for each text. That of an empty text is all zeros.
    pub(crate) fn embed(&self, texts: &[&str]) -> Result<Array2<f32>> {
        let tokenise = |text: &&str| if is_blank(text) { Ok(Vec::new()) } else { self.tokenizer.tokens(text) };
        let tokens = texts.par_iter().map(tokenise).collect::<Result<Vec<_>>>()?;
        // Every backend but the tuned one is fastest on sentences of one length.
        let mut by_length: Vec<_> = (0..texts.len()).filter(|&index| !tokens[index].is_empty()).collect();
        by_length.sort_by_key(|&index| std::cmp::Reverse(tokens[index].len()));

        let mut vectors = Array2::zeros((texts.len(), self.width));
        let mut rest = &by_length[..];
        while let Some(&longest) = rest.first() {
            let batch;
            (batch, rest) = rest.split_at(BATCH_TOKENS.div_ceil(tokens[longest].len()).min(rest.len()));
            let sentences: Vec<_> = batch.iter().map(|&index| &tokens[index]).collect();
            let features = to_host(self.network.features(&sentences)?)?;
            for (&index, of_sentence) in batch.iter().zip(features.outer_iter()) {
                vectors.row_mut(index).assign(&of_sentence);
            }
        }
        Ok(unit_rows(vectors))
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}
