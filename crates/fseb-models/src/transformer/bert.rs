//! Importing a BERT or one of its relatives from the files of `transformers`.

use fseb_cpu::Pooling;
use ndarray::{Array2, Axis, Ix2, Slice};
use serde::Deserialize;

use super::renaming::{Renaming, model_type, parse_hub_config};
use super::tensors::{RELATIVE_BIAS, TOKEN_VECTORS, tensor};
use super::{SentenceEncoderConfig, TransformerConfig};
use crate::{Error, Weights};

const MODEL_TYPES: [&str; 6] = ["bert", "roberta", "xlm-roberta", "camembert", "mpnet", "distilbert"];
/// MPNet sorts the distances between two tokens into this many buckets for each direction.
const BUCKETS: usize = 16;
/// Every distance from this one on is in the last bucket.
const FARTHEST: usize = 128;

/// The keys of a `config.json`. The second names are DistilBERT's.
#[derive(Deserialize)]
struct BertConfig {
    #[serde(alias = "dim")]
    hidden_size: usize,
    #[serde(alias = "n_layers")]
    num_hidden_layers: usize,
    #[serde(alias = "n_heads")]
    num_attention_heads: usize,
    #[serde(alias = "hidden_dim")]
    intermediate_size: usize,
    layer_norm_eps: Option<f32>,
    vocab_size: usize,
    max_position_embeddings: usize,
    position_embedding_type: Option<String>,
    pad_token_id: Option<usize>,
    #[serde(default)]
    is_decoder: bool,
}

/// What a family calls the layers of a block.
struct LayerNames {
    blocks: &'static str,
    attention: &'static str,
    query_key_value: [&'static str; 3],
    /// These are in the order of [`OUR_LAYERS`].
    others: [&'static str; 5],
}

const OUR_LAYERS: [&str; 5] = ["attn.proj", "norm1", "mlp.fc1", "mlp.fc2", "norm2"];

const BERT: LayerNames = LayerNames {
    blocks: "encoder.layer",
    attention: "attention.self",
    query_key_value: ["query", "key", "value"],
    others: [
        "attention.output.dense",
        "attention.output.LayerNorm",
        "intermediate.dense",
        "output.dense",
        "output.LayerNorm",
    ],
};

const MPNET: LayerNames = LayerNames {
    blocks: "encoder.layer",
    attention: "attention.attn",
    query_key_value: ["q", "k", "v"],
    others: ["attention.attn.o", "attention.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm"],
};

const DISTILBERT: LayerNames = LayerNames {
    blocks: "transformer.layer",
    attention: "attention",
    query_key_value: ["q_lin", "k_lin", "v_lin"],
    others: ["attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"],
};

impl SentenceEncoderConfig {
    /// Converts the `config.json` and the weights of a model of the type `bert`, `roberta`, `xlm-roberta`, `camembert`, `mpnet`
    /// or `distilbert`. The result averages its tokens.
    pub fn import_bert(config: &[u8], weights: Weights) -> Result<(Self, Weights), Error> {
        let family = model_type(config, &MODEL_TYPES)?;
        let bert: BertConfig = parse_hub_config(config)?;
        if let Some(kind) = bert.position_embedding_type.as_ref().filter(|kind| *kind != "absolute") {
            return Err(Error::Config(format!("its position_embedding_type is {kind:?}, and not \"absolute\"")));
        }
        if bert.is_decoder {
            return Err(Error::Config("it has is_decoder, and only encoders are implemented".into()));
        }
        // RoBERTa and MPNet count their positions from the one after the padding token's number.
        let (names, first_position, has_segments) = match family.as_str() {
            "bert" => (BERT, 0, true),
            "distilbert" => (DISTILBERT, 0, false),
            "mpnet" => (MPNET, 2, false),
            _ => (BERT, bert.pad_token_id.unwrap_or(1).saturating_add(1), true),
        };
        let transformer = TransformerConfig {
            width: bert.hidden_size,
            blocks: bert.num_hidden_layers,
            heads: bert.num_attention_heads,
            hidden: bert.intermediate_size,
            epsilon: bert.layer_norm_eps.unwrap_or(1e-12),
        };
        let positions = bert.max_position_embeddings.checked_sub(first_position).ok_or(Error::ZeroSize("inputs"))?;
        let config = Self { transformer, vocabulary: bert.vocab_size, positions, pooling: Pooling::Mean };

        let mut renaming = Renaming::new(with_current_names(weights));
        move_embeddings(&mut renaming, &config, first_position, has_segments)?;
        if family == "mpnet" {
            move_relative_bias(&mut renaming, transformer.heads)?;
        }
        for index in 0..transformer.blocks {
            let old = format!("{}.{index}", names.blocks);
            let new = format!("blocks.{index}");
            let attention = format!("{old}.{}", names.attention);
            renaming.query_key_value(&attention, names.query_key_value, &format!("{new}.attn.qkv"))?;
            for (theirs, ours) in names.others.iter().zip(OUR_LAYERS) {
                renaming.layer(&format!("{old}.{theirs}"), &format!("{new}.{ours}"))?;
            }
        }
        Ok((config, renaming.to))
    }
}

/// A model that was saved with a head has a prefix, and an old one has other names for the parameters of its norms.
fn with_current_names(weights: Weights) -> Weights {
    let mut renamed = Weights::default();
    for (name, values) in weights {
        let prefixes = ["bert.", "roberta.", "mpnet.", "distilbert."];
        let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
        renamed.insert(name.replace(".gamma", ".weight").replace(".beta", ".bias"), values);
    }
    renamed
}

/// Every token is of the first segment, so that segment's vector is added to those of the positions.
fn move_embeddings(
    renaming: &mut Renaming,
    config: &SentenceEncoderConfig,
    first_position: usize,
    has_segments: bool,
) -> Result<(), Error> {
    let width = config.transformer.width;
    let shape = [first_position + config.positions, width];
    let all_positions = tensor(&renaming.from, "embeddings.position_embeddings.weight", &shape)?;
    let mut positions = all_positions.slice_axis(Axis(0), Slice::from(first_position..)).to_owned();
    if has_segments {
        let segments = renaming.take("embeddings.token_type_embeddings.weight")?.into_dimensionality::<Ix2>().ok();
        let segments = segments.filter(|segments| segments.nrows() > 0 && segments.ncols() == width);
        let segments =
            segments.ok_or_else(|| Error::Weights("the token types are not of the network's width".into()))?;
        positions += &segments.row(0);
    }
    renaming.to.insert("pos_embed", positions);
    let words = renaming.take("embeddings.word_embeddings.weight")?;
    renaming.to.insert(TOKEN_VECTORS, words);
    renaming.layer("embeddings.LayerNorm", "norm")
}

/// Turns MPNet's bias for each bucket into one for each distance.
fn move_relative_bias(renaming: &mut Renaming, heads: usize) -> Result<(), Error> {
    let of_buckets = tensor(&renaming.from, "encoder.relative_attention_bias.weight", &[2 * BUCKETS, heads])?;
    let of_distances = Array2::from_shape_fn((heads, 2 * FARTHEST + 1), |(head, place)| {
        let of_direction = if place > FARTHEST { BUCKETS } else { 0 };
        of_buckets[[of_direction + bucket(place.abs_diff(FARTHEST)), head]]
    });
    renaming.to.insert(RELATIVE_BIAS, of_distances.into_dyn());
    Ok(())
}

/// The first eight distances have a bucket each. From there on, a new bucket begins whenever the square of the distance doubles.
fn bucket(distance: usize) -> usize {
    if distance < 8 { distance } else { (8 + (distance * distance / 64).ilog2() as usize).min(BUCKETS - 1) }
}
