//! A sentence encoder together with its tokenizer.

use burn::tensor::Device;
use fseb_data::unit_rows;
use fseb_error::{Error, Result};
use fseb_inputs::{TextColumn, is_blank, texts_in};
use fseb_models::{SentenceEncoder, SentenceEncoderConfig, Weights};
use fseb_network::to_host;
use fseb_table::Values;
use ndarray::{Array2, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::tokenizer::Tokenizer;

/// At most about this many tokens go through the network at once.
const BATCH_TOKENS: usize = 8192;
/// The tokenizer is given at most this many bytes for each token that is read, since its time grows with the whole text.
const MOST_BYTES_A_TOKEN: usize = 64;

/// All of a text encoder but its weights. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TextEncoderSpec {
    /// The shape of the transformer, and how it pools its tokens.
    pub network: SentenceEncoderConfig,
    /// The end of a text with more tokens than this is not read.
    pub most_tokens: usize,
    /// The contents of its `tokenizer.json`.
    pub tokenizer: String,
    /// This is put before every text, as the encoder was trained to expect.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prompt: String,
    /// Whether a text is put in lower case before the tokenizer sees it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lowercases: bool,
}

/// Turns a text into the tokens that an encoder reads of it.
pub struct TextReader {
    tokenizer: Tokenizer,
    most_tokens: usize,
    prompt: String,
    lowercases: bool,
}

/// A frozen sentence encoder, with its tokenizer.
pub struct TextEncoder {
    /// Its tokenizer.
    pub reader: TextReader,
    network: SentenceEncoder,
    /// The number of features of a text.
    pub width: usize,
}

impl TextReader {
    /// Builds the tokenizer of an encoder.
    pub fn new(spec: &TextEncoderSpec) -> Result<Self> {
        Ok(Self {
            tokenizer: Tokenizer::new(&spec.tokenizer, spec.most_tokens)?,
            most_tokens: spec.most_tokens,
            prompt: spec.prompt.clone(),
            lowercases: spec.lowercases,
        })
    }

    /// The part of a text in which the tokens that are read lie.
    pub(crate) fn beginning_of<'a>(&self, text: &'a str) -> &'a str {
        let text = if text.len() > MOST_BYTES_A_TOKEN * self.most_tokens { text.trim_start() } else { text };
        &text[..text.floor_char_boundary(MOST_BYTES_A_TOKEN * self.most_tokens)]
    }

    /// The tokens of a text, with the marks at each end. A blank text has none.
    pub fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        if is_blank(text) {
            return Ok(Vec::new());
        }
        let text = format!("{}{}", self.prompt, self.beginning_of(text));
        self.tokenizer.tokens(&if self.lowercases { text.to_lowercase() } else { text })
    }

    /// Whether a text fills all the tokens that are read, so that any more of it is lost.
    pub fn cuts(&self, text: &str) -> Result<bool> {
        // A token has at least one byte, but for the marks at each end, so shorter texts need not be counted.
        let may_fill = self.prompt.len() + text.len() + 3 >= self.most_tokens;
        Ok(may_fill
            && (self.beginning_of(text).len() < text.trim().len() || self.tokens(text)?.len() == self.most_tokens))
    }
}

impl TextEncoder {
    /// Builds the encoder on a device without autodiff.
    pub fn new(spec: &TextEncoderSpec, weights: Weights, device: &Device) -> Result<Self> {
        Ok(Self {
            reader: TextReader::new(spec)?,
            network: spec.network.build(weights, device).map_err(Error::other)?,
            width: spec.network.transformer.width,
        })
    }

    pub(crate) fn weights(&self) -> Weights {
        self.network.weights()
    }

    /// Returns a vector of unit length for each text. That of an empty text is all zeros.
    pub fn embed(&self, texts: &[&str]) -> Result<Array2<f32>> {
        let tokens = texts.par_iter().map(|text| self.reader.tokens(text)).collect::<Result<Vec<_>>>()?;
        // Every backend but the tuned one is fastest on sentences of one length.
        let mut by_length: Vec<_> = (0..texts.len()).filter(|&index| !tokens[index].is_empty()).collect();
        by_length.sort_by_key(|&index| std::cmp::Reverse(tokens[index].len()));

        let mut vectors = Array2::zeros((texts.len(), self.width));
        let mut rest = &by_length[..];
        while let Some(&longest) = rest.first() {
            let batch;
            (batch, rest) = rest.split_at(BATCH_TOKENS.div_ceil(tokens[longest].len()).min(rest.len()));
            let sentences: Vec<_> = batch.iter().map(|&index| &tokens[index]).collect();
            let features = to_host(self.network.features(&sentences).map_err(Error::other)?).map_err(Error::other)?;
            for (&index, of_sentence) in batch.iter().zip(features.outer_iter()) {
                vectors.row_mut(index).assign(&of_sentence);
            }
        }
        Ok(unit_rows(vectors))
    }

    /// Computes the features of each row, for one column after another.
    pub(crate) fn features(&self, columns: &[TextColumn], values: &[&Values], rows: usize) -> Result<Array2<f32>> {
        let width = self.width;
        let mut features = Array2::zeros((rows, columns.len() * width));
        for (index, (column, values)) in columns.iter().zip(values).enumerate() {
            let mut vectors = self.embed(&texts_in(values, rows).collect::<Vec<_>>())?;
            column.standardise(vectors.view_mut());
            features.slice_mut(s![.., index * width..(index + 1) * width]).assign(&vectors);
        }
        Ok(features)
    }
}
