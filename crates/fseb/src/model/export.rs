//! Writing a model's networks for photos as timm loads them.

use std::path::Path;

use fseb_data::table::Wording;
use fseb_models::{NetworkSpec, VisionTransformerConfig, Weights};
use serde_json::{Value, json};

use super::Model;
use crate::ensemble::{Ensemble, FromSpec};
use crate::error::{At, Error, Result};
use crate::format::{CALIBRATION_FILE, folder};
use crate::inputs::encoder::{ENCODER_PREFIX, EncoderSpec};
use crate::inputs::photo::networks::PhotoPredictor;
use crate::neighbours::NEIGHBOURS_PREFIX;

/// A predictor in timm's terms.
struct Twin {
    architecture: String,
    /// The arguments with which timm makes exactly this network.
    arguments: Value,
    first_layer: &'static str,
    last_layer: &'static str,
    networks: Vec<Weights>,
}

impl Model {
    /// Writes a new folder for PyTorch, from a model of photos that began with pretrained weights.
    ///
    /// `model.safetensors` loads into timm's network of the name in `config.json`, with as many classes. Further
    /// networks of an ensemble are `model-1.safetensors` and so on, and their probabilities are averaged.
    /// `config.json` has the classes, the preprocessing and the temperature, in timm's layout. `calibration.json` is
    /// the model's own, and `detector.safetensors` holds the networks and the neighbours that find unfamiliar photos.
    pub fn export(&self, out: impl AsRef<Path>) -> Result<()> {
        let out = out.as_ref();
        let twin = self.twin_in_timm()?;
        let networks = self.photo_networks()?;
        if out.exists() && std::fs::read_dir(out).at(out)?.next().is_some() {
            return Err("the folder is not empty\n  help: choose another folder").at(out);
        }

        let names: Vec<_> = (0..twin.networks.len()).map(file_name).collect();
        let preprocessing = &networks.preprocessing;
        let config = json!({
            "architecture": twin.architecture,
            "model_args": twin.arguments,
            "num_classes": self.manifest.task.outputs(),
            "label_names": self.classes(),
            "pretrained_cfg": {
                "input_size": [3, preprocessing.side, preprocessing.side],
                "interpolation": "bicubic",
                "crop_pct": 1.0,
                "crop_mode": "squash",
                "mean": preprocessing.mean,
                "std": preprocessing.std,
                "first_conv": twin.first_layer,
                "classifier": twin.last_layer,
            },
            "networks": names,
            "temperature": self.calibration.temperature(),
            "detector_temperatures": networks.detector.as_ref().map(|detector| &detector.spec.temperatures),
        });
        let mut files = vec![
            ("config.json", serde_json::to_vec_pretty(&config)?),
            (CALIBRATION_FILE, serde_json::to_vec(&*self.calibration)?),
        ];
        if let Some(detector) = &networks.detector {
            let mut weights = Weights::default();
            detector.add_weights_to(&mut weights)?;
            weights.insert_all(NEIGHBOURS_PREFIX, self.frozen_weights.under(NEIGHBOURS_PREFIX));
            files.push(("detector.safetensors", weights.to_safetensors()?));
        }
        for (name, weights) in names.iter().zip(&twin.networks) {
            files.push((name, weights.to_safetensors()?));
        }
        folder::write(out, &files, false, Wording::default())
    }

    fn twin_in_timm(&self) -> Result<Twin> {
        let pretrained = self.photo_networks().ok().filter(|_| self.manifest.pretrained.is_some());
        match (pretrained.map(|networks| &networks.predictor), &self.manifest.encoder) {
            (Some(PhotoPredictor::Whole(resnets)), _) if let NetworkSpec::Image(network) = &resnets.spec.network => {
                Ok(Twin {
                    architecture: network.architecture().to_string(),
                    arguments: json!({}),
                    first_layer: "conv1",
                    last_layer: "fc",
                    networks: with_temperatures_folded_in(resnets, "fc")?,
                })
            }
            (Some(PhotoPredictor::Heads { heads, .. }), Some(EncoderSpec::Photos(config))) => {
                let mut networks = with_temperatures_folded_in(heads, "head")?;
                for network in &mut networks {
                    network.insert_all("", self.frozen_weights.under(ENCODER_PREFIX));
                }
                Ok(vision_transformer(config, networks))
            }
            _ => {
                let help = "the weights.safetensors of any model is in PyTorch's layout";
                Err(Error::Unfit(format!("only a pretrained ResNet or DINOv2 has a twin in timm\n  help: {help}")))
            }
        }
    }
}

fn vision_transformer(config: &VisionTransformerConfig, networks: Vec<Weights>) -> Twin {
    let blocks = config.transformer;
    let size = match blocks.width {
        ..768 => "small",
        768..1024 => "base",
        _ => "large",
    };
    let arguments = json!({
        "img_size": config.side(),
        "embed_dim": blocks.width,
        "depth": blocks.blocks,
        "num_heads": blocks.heads,
        "mlp_ratio": blocks.hidden as f64 / blocks.width as f64,
    });
    let architecture = format!("vit_{size}_patch{}_224", config.patch);
    Twin { architecture, arguments, first_layer: "patch_embed.proj", last_layer: "head", networks }
}

fn file_name(network: usize) -> String {
    if network == 0 { "model.safetensors".into() } else { format!("model-{network}.safetensors") }
}

/// The weights of each network, with its `last_layer` divided by its member's temperature.
fn with_temperatures_folded_in<N: FromSpec>(ensemble: &Ensemble<N>, last_layer: &str) -> Result<Vec<Weights>> {
    let mut networks = Vec::new();
    for (draws, &temperature) in ensemble.members.iter().zip(&ensemble.spec.temperatures) {
        for network in draws {
            let mut weights = Weights::of(network)?;
            for name in ["weight", "bias"].map(|part| format!("{last_layer}.{part}")) {
                let divided = weights.get(&name).map(|values| &values / temperature as f32);
                weights.insert(name, divided.unwrap_or_default());
            }
            networks.push(weights);
        }
    }
    Ok(networks)
}
