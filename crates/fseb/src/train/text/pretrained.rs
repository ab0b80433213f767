//! Reading a pretrained sentence encoder from the files of `sentence-transformers`.

use fseb_models::{Pooling, SentenceEncoderConfig, Weights};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::inputs::text::encoder::TextEncoderSpec;
use crate::train::hub::{CONFIG_FILE, Repository};
use crate::train::log::Log;

pub(in crate::train) const DEFAULT_TEXT_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";

pub(in crate::train) struct PretrainedText {
    pub name: String,
    pub spec: TextEncoderSpec,
    pub weights: Weights,
}

/// The part of `sentence_bert_config.json` that matters here.
#[derive(Default, Deserialize)]
struct SentenceConfig {
    max_seq_length: Option<usize>,
}

impl PretrainedText {
    /// `name` is a folder, or a model on the hub.
    pub(in crate::train) fn load(name: &str, log: &Log) -> Result<Self> {
        let in_folder = log.wording.with_value("model", "FOLDER");
        let advice = format!("Put config.json, tokenizer.json and model.safetensors in a folder, and pass {in_folder}");
        let repository = Repository::named(name, advice, log).ok_or_else(|| no_such_model(name))?;
        let config = repository.read(CONFIG_FILE)?;
        // A model of another kind is refused before its weights are downloaded.
        if let Err(cause @ fseb_models::Error::Config(_)) =
            SentenceEncoderConfig::import_bert(&config, Weights::default())
        {
            return Err(repository.unusable(cause));
        }
        let tokenizer = String::from_utf8(repository.read("tokenizer.json")?);
        let tokenizer =
            tokenizer.map_err(|cause| repository.unusable(format!("tokenizer.json is damaged: {cause}")))?;
        let imported = SentenceEncoderConfig::import_bert(&config, repository.weights()?);
        let (mut network, weights) = imported.map_err(|cause| repository.unusable(cause))?;

        network.pooling = pooling(&repository)?;
        let sentences: SentenceConfig =
            optional(&repository, "sentence_bert_config.json", "texts may have as many tokens as the network takes")?;
        let most_tokens = sentences.max_seq_length.unwrap_or(usize::MAX).min(network.positions);
        let spec = TextEncoderSpec { network, most_tokens, tokenizer };
        Ok(Self { name: repository.recorded_name(), spec, weights })
    }
}

pub(in crate::train) fn no_such_model(name: &str) -> Error {
    Error::Setting(format!(
        "there is no model {name:?} for a table; choose mlp or linear, or for a column of text a folder or a hub name such \
         as {DEFAULT_TEXT_ENCODER}"
    ))
}

fn optional<T: DeserializeOwned + Default>(repository: &Repository, file: &str, otherwise: &str) -> Result<T> {
    match repository.read_if_present(file, otherwise)? {
        Some(json) => serde_json::from_slice(&json).map_err(|cause| repository.unusable(format!("{file}: {cause}"))),
        None => Ok(T::default()),
    }
}

/// A model that does not say how it pools its tokens gets their mean.
fn pooling(repository: &Repository) -> Result<Pooling> {
    let settings: Map<String, Value> = optional(repository, "1_Pooling/config.json", "tokens are averaged")?;
    let switched_on = settings.iter().filter(|(_, value)| **value == true);
    let mut modes: Vec<_> = switched_on.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect();
    modes.extend(settings.get("pooling_mode").and_then(Value::as_str));
    match modes[..] {
        [] | ["mean_tokens" | "mean" | "mean_sqrt_len_tokens"] => Ok(Pooling::Mean),
        ["cls_token" | "cls"] => Ok(Pooling::First),
        _ => Err(repository.unusable(format!("it pools by {}, which is not implemented", modes.join(" and ")))),
    }
}
