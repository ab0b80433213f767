//! From text to tokens. This is the only module that needs the feature `text`.

use fseb_error::{Error, Result};
#[cfg(feature = "text")]
use fseb_message::message;

pub(crate) struct Tokenizer {
    #[cfg(feature = "text")]
    tokenizer: tokenizers::Tokenizer,
    #[cfg(feature = "text")]
    options: tokenizers::EncodeOptions,
}

#[cfg(feature = "text")]
impl Tokenizer {
    /// Reads the contents of a `tokenizer.json`. Whatever that says, a text is cut after `most_tokens` and never padded.
    pub(crate) fn new(json: &str, most_tokens: usize) -> Result<Self> {
        use tokenizers::{EncodeOptions, Override, TruncationParams};

        let tokenizer = tokenizers::from_str(json);
        let tokenizer = tokenizer.map_err(|cause| Error::Unfit(message!["the tokenizer cannot be used: {cause}"]))?;
        let mut truncation = TruncationParams::default();
        truncation.max_length = most_tokens;
        let mut options = EncodeOptions::default();
        options.truncation = truncation.into();
        options.padding = Override::Off;
        // A text that holds "[SEP]" means those characters.
        options.encode_special_tokens = true;
        Ok(Self { tokenizer, options })
    }

    pub(crate) fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let encodings = self.tokenizer.encode(text, &self.options).wait().map_err(Error::Other)?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }
}

#[cfg(not(feature = "text"))]
impl Tokenizer {
    pub(crate) fn new(_: &str, _: usize) -> Result<Self> {
        Err(Self::missing())
    }

    pub(crate) fn tokens(&self, _: &str) -> Result<Vec<u32>> {
        Err(Self::missing())
    }

    fn missing() -> Error {
        Error::Setting("this build lacks the feature `text`, which a model of text needs".into())
    }
}
