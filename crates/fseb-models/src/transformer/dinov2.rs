//! Importing DINOv2 (Oquab et al., 2024) from the files of `transformers`.

use ndarray::Axis;
use serde::Deserialize;

use super::renaming::{Renaming, model_type, parse_hub_config};
use super::{TransformerConfig, VisionTransformerConfig};
use crate::{Error, Weights};

#[derive(Deserialize)]
struct Dinov2Config {
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    mlp_ratio: f64,
    layer_norm_eps: f32,
    patch_size: usize,
    image_size: usize,
    #[serde(default)]
    use_swiglu_ffn: bool,
}

impl VisionTransformerConfig {
    /// Converts the `config.json` and the weights of a model of the type `dinov2`. It takes images of the size that it was
    /// trained on, until [`with_grid`](Self::with_grid) changes that.
    pub fn import_dinov2(config: &[u8], weights: Weights) -> Result<(Self, Weights), Error> {
        model_type(config, &["dinov2"])?;
        let dino: Dinov2Config = parse_hub_config(config)?;
        if dino.use_swiglu_ffn {
            return Err(Error::Config("it has use_swiglu_ffn, and only an MLP with GELU is implemented".into()));
        }
        let grid = dino.image_size.checked_div(dino.patch_size).filter(|&grid| grid > 0);
        let transformer = TransformerConfig {
            width: dino.hidden_size,
            blocks: dino.num_hidden_layers,
            heads: dino.num_attention_heads,
            hidden: (dino.hidden_size as f64 * dino.mlp_ratio) as usize,
            epsilon: dino.layer_norm_eps,
        };
        let config = Self { transformer, patch: dino.patch_size, grid: grid.ok_or(Error::ZeroSize("images"))? };

        // A DINOv2 that was saved with a classifier has a prefix.
        let has_prefix = weights.get("dinov2.layernorm.weight").is_some();
        let mut renaming = Renaming::new(if has_prefix { weights.under("dinov2.") } else { weights });
        for (old, new) in [("embeddings.cls_token", "cls_token"), ("embeddings.position_embeddings", "pos_embed")] {
            let values = renaming.take(old)?;
            renaming.to.insert(new, values);
        }
        renaming.layer("embeddings.patch_embeddings.projection", "patch_embed.proj")?;
        renaming.layer("layernorm", "norm")?;
        for index in 0..transformer.blocks {
            let old = format!("encoder.layer.{index}");
            let new = format!("blocks.{index}");
            for layer in ["norm1", "mlp.fc1", "norm2"] {
                renaming.layer(&format!("{old}.{layer}"), &format!("{new}.{layer}"))?;
            }
            let parts = ["query", "key", "value"];
            renaming.query_key_value(&format!("{old}.attention.attention"), parts, &format!("{new}.attn.qkv"))?;
            renaming.scaled_layer(&old, "attention.output.dense", "layer_scale1", &format!("{new}.attn.proj"))?;
            renaming.scaled_layer(&old, "mlp.fc2", "layer_scale2", &format!("{new}.mlp.fc2"))?;
        }
        Ok((config, renaming.to))
    }
}

impl Renaming {
    /// Moves a layer of a block, and folds into it the layer scale that follows it.
    fn scaled_layer(&mut self, block: &str, layer: &str, scale: &str, new: &str) -> Result<(), Error> {
        let scales = self.take(&format!("{block}.{scale}.lambda1"))?;
        for part in ["weight", "bias"] {
            let mut values = self.take(&format!("{block}.{layer}.{part}"))?;
            if values.shape().first() != Some(&scales.len()) {
                return Err(Error::Weights(format!("{block}.{scale} does not fit the layer before it")));
            }
            for (mut output, &scale) in values.axis_iter_mut(Axis(0)).zip(&scales) {
                output *= scale;
            }
            self.to.insert(format!("{new}.{part}"), values);
        }
        Ok(())
    }
}
