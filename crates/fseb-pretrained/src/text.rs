//! Reading a pretrained sentence encoder from the files of `sentence-transformers`.

use std::collections::HashMap;

use fseb_error::{Error, Result};
use fseb_message::{Message, message};
use fseb_models::{Pooling, SentenceEncoderConfig, Weights};
use fseb_predict::TextEncoderSpec;
use fseb_prepare::Log;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::hub::{CONFIG_FILE, DEFAULT_TEXT_ENCODER, MULTILINGUAL_TEXT_ENCODER, Repository, Source};

/// The default encoders read so many tokens, even from a cache that lacks the file which says so.
const MOST_TOKENS: [(&str, usize); 2] = [(DEFAULT_TEXT_ENCODER, 256), (MULTILINGUAL_TEXT_ENCODER, 128)];
/// E5 was trained with this before each text, though its files do not say so.
const E5_PROMPT: &str = "query: ";

/// A pretrained encoder of text.
#[derive(Debug, Clone)]
pub struct PretrainedText {
    /// Where it came from.
    pub source: Source,
    /// Its network and its tokenizer.
    pub spec: TextEncoderSpec,
    /// Its weights.
    pub weights: Weights,
}

/// An entry of `modules.json`, which lists the steps from a text to its vector.
#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
    path: String,
}

/// The parts of `sentence_bert_config.json` that matter here.
#[derive(Deserialize)]
struct SentenceConfig {
    max_seq_length: Option<usize>,
    #[serde(default)]
    do_lower_case: bool,
}

/// The part of `tokenizer_config.json`. A tokenizer with no limit has 1e30 here.
#[derive(Deserialize)]
struct TokenizerConfig {
    model_max_length: Option<f64>,
}

/// The parts of `config_sentence_transformers.json`.
#[derive(Default, Deserialize)]
struct Prompts {
    #[serde(default)]
    prompts: HashMap<String, String>,
    default_prompt_name: Option<String>,
}

impl PretrainedText {
    /// `name` is a folder, or a model on the hub.
    pub fn load(name: &str, log: &Log) -> Result<Self> {
        let in_folder = Message::setting_with_value("model", "FOLDER");
        let advice = message![
            "put model.safetensors and all its .json files in a folder, with 1_Pooling/config.json in its own, and pass ",
            in_folder
        ];
        let repository = Repository::named(name, advice, log).ok_or_else(|| no_such_model(name))?;
        let config = repository.read(CONFIG_FILE)?;
        // A model that cannot be used is refused before its weights are downloaded.
        if let Err(cause @ fseb_models::Error::Config(_)) =
            SentenceEncoderConfig::import_bert(&config, Weights::default())
        {
            return Err(repository.unusable(cause));
        }
        let tokenizer = String::from_utf8(repository.read("tokenizer.json")?);
        let tokenizer =
            tokenizer.map_err(|cause| repository.unusable(format!("tokenizer.json is damaged: {cause}")))?;
        let sentences: Option<SentenceConfig> = repository.settings("sentence_bert_config.json")?;
        let prompt = prompt(&repository, name)?;
        let pooling = pooling(&repository, sentences.is_some(), !prompt.is_empty())?;
        let known_limit = MOST_TOKENS.into_iter().find_map(|(known, limit)| (known == name).then_some(limit));
        let most_tokens = match sentences.as_ref().and_then(|sentences| sentences.max_seq_length).or(known_limit) {
            Some(limit) => limit,
            None => {
                let settings: Option<TokenizerConfig> = repository.settings("tokenizer_config.json")?;
                settings.and_then(|settings| settings.model_max_length).map_or(usize::MAX, |limit| limit as usize)
            }
        };

        let imported = SentenceEncoderConfig::import_bert(&config, repository.weights()?);
        let (mut network, weights) = imported.map_err(|cause| repository.unusable(cause))?;
        network.pooling = pooling;
        if !prompt.is_empty() {
            log.note(format!("the encoder expects {prompt:?} before each text, so that is put there"));
        }
        let most_tokens = most_tokens.min(network.positions);
        let lowercases = sentences.is_some_and(|sentences| sentences.do_lower_case);
        let spec = TextEncoderSpec { network, most_tokens, tokenizer, prompt, lowercases };
        Ok(Self { source: repository.source(), spec, weights })
    }
}

/// The error for a name that is neither a kind of network nor an encoder.
pub fn no_such_model(name: &str) -> Error {
    Error::Setting(message![
        "there is no model {name:?} for a table; choose mlp or linear, or for a column of text a folder or a hub name such \
         as {DEFAULT_TEXT_ENCODER}"
    ])
}

fn prompt(repository: &Repository, name: &str) -> Result<String> {
    let mut settings: Prompts = repository.settings("config_sentence_transformers.json")?.unwrap_or_default();
    if let Some(default) = &settings.default_prompt_name {
        let missing = || repository.unusable(format!("it has no prompt {default:?}, which is its default"));
        return settings.prompts.remove(default).ok_or_else(missing);
    }
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|character: char| !character.is_alphanumeric()).collect();
    let is_e5 = words.array_windows().any(|words| matches!(words, ["e5", "small" | "base" | "large"]));
    Ok(if is_e5 { E5_PROMPT.into() } else { String::new() })
}

/// A plain BERT gets the mean of its tokens. A model that `is_of_sentences` must say how it pools them.
fn pooling(repository: &Repository, is_of_sentences: bool, has_prompt: bool) -> Result<Pooling> {
    let modules: Vec<Module> = repository.settings("modules.json")?.unwrap_or_default();
    let mut folder = None;
    for Module { class, path } in &modules {
        match class.rsplit('.').next().unwrap_or_default() {
            "Pooling" if path.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => folder = Some(path.as_str()),
            // Every vector is scaled to a length of 1 here.
            "Transformer" | "Normalize" => {}
            other => return Err(repository.unusable(format!("it has a {other} layer, which is not implemented"))),
        }
    }
    let file = format!("{}/config.json", folder.unwrap_or("1_Pooling"));
    let is_needed = folder.is_some() || is_of_sentences && repository.is_unknown(&file);
    let settings: Map<String, Value> = match repository.settings(&file)? {
        None if is_needed && !repository.is_default() => return Err(repository.lacks(&file)),
        settings => settings.unwrap_or_default(),
    };
    if has_prompt && settings.get("include_prompt") == Some(&false.into()) {
        return Err(repository.unusable("it leaves its prompt out of its pooling, which is not implemented"));
    }

    let switched_on = settings.iter().filter(|(_, value)| **value == true);
    let mut modes: Vec<_> = switched_on.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect();
    match settings.get("pooling_mode") {
        Some(Value::Array(list)) => modes.extend(list.iter().filter_map(Value::as_str)),
        one => modes.extend(one.and_then(Value::as_str)),
    }
    match modes[..] {
        [] | ["mean_tokens" | "mean" | "mean_sqrt_len_tokens"] => Ok(Pooling::Mean),
        ["cls_token" | "cls"] => Ok(Pooling::First),
        _ => Err(repository.unusable(format!("it pools by {}, which is not implemented", modes.join(" and ")))),
    }
}
