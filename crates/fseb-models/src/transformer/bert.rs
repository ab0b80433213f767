//! Importing a BERT from the files of `transformers`.

use fseb_cpu::Pooling;
use ndarray::{Axis, Ix2};
use serde::Deserialize;

use super::{Renaming, SentenceEncoderConfig, TransformerConfig, parse_hub_config, tensor};
use crate::{Error, Weights};

#[derive(Deserialize)]
struct BertConfig {
    #[serde(flatten)]
    transformer: TransformerConfig,
    vocab_size: usize,
    max_position_embeddings: usize,
    position_embedding_type: Option<String>,
}

impl SentenceEncoderConfig {
    /// Converts the `config.json` and the weights of a model of the type `bert`. The result averages its tokens.
    pub fn import_bert(config: &[u8], weights: Weights) -> Result<(Self, Weights), Error> {
        let bert: BertConfig = parse_hub_config(config, "bert")?;
        if let Some(kind) = bert.position_embedding_type.filter(|kind| kind != "absolute") {
            return Err(Error::Config(format!("its position_embedding_type is {kind:?}, and not \"absolute\"")));
        }
        let config = Self {
            transformer: bert.transformer,
            vocabulary: bert.vocab_size,
            positions: bert.max_position_embeddings,
            pooling: Pooling::Mean,
        };
        let mut renaming = Renaming::new(with_current_names(weights));
        move_embeddings(&mut renaming, &config)?;
        for index in 0..config.transformer.blocks {
            let old = format!("encoder.layer.{index}");
            let new = format!("blocks.{index}");
            renaming.query_key_value(&format!("{old}.attention.self"), &format!("{new}.attn.qkv"))?;
            renaming.layer(&format!("{old}.attention.output.dense"), &format!("{new}.attn.proj"))?;
            renaming.layer(&format!("{old}.attention.output.LayerNorm"), &format!("{new}.norm1"))?;
            renaming.layer(&format!("{old}.intermediate.dense"), &format!("{new}.mlp.fc1"))?;
            renaming.layer(&format!("{old}.output.dense"), &format!("{new}.mlp.fc2"))?;
            renaming.layer(&format!("{old}.output.LayerNorm"), &format!("{new}.norm2"))?;
        }
        Ok((config, renaming.to))
    }
}

/// A BERT that was saved with a head has a prefix, and an old one has other names for the parameters of its norms.
fn with_current_names(weights: Weights) -> Weights {
    let mut renamed = Weights::default();
    for (name, values) in weights {
        let name = name.strip_prefix("bert.").unwrap_or(&name);
        renamed.insert(name.replace(".gamma", ".weight").replace(".beta", ".bias"), values);
    }
    renamed
}

/// Every token is of the first segment, so that segment's vector is added to those of the positions.
fn move_embeddings(renaming: &mut Renaming, config: &SentenceEncoderConfig) -> Result<(), Error> {
    let width = config.transformer.width;
    let segments = renaming.take("embeddings.token_type_embeddings.weight")?.into_dimensionality::<Ix2>().ok();
    let segments = segments.filter(|segments| segments.nrows() > 0 && segments.ncols() == width);
    let segments = segments.ok_or_else(|| Error::Weights("the token types are not of the network's width".into()))?;
    let positions = tensor(&renaming.from, "embeddings.position_embeddings.weight", &[config.positions, width])?;
    renaming.to.insert("pos_embed", &positions + &segments.index_axis(Axis(0), 0));
    let words = renaming.take("embeddings.word_embeddings.weight")?;
    renaming.to.insert("token_embed", words);
    renaming.layer("embeddings.LayerNorm", "norm")
}
