//! Writing a model's networks for photos as timm loads them.

use std::path::Path;

use fseb_decide::AnyTask;
use fseb_error::{Error, Result};
use fseb_message::{Message, message};
use fseb_models::{NetworkSpec, VisionTransformerConfig, Weights};
use ndarray::Array1;
use serde_json::{Value, json};

use super::export::Export;
use super::loaded::Model;
use crate::ensemble::{EnsembleSpec, Purpose};
use crate::format::CALIBRATION_FILE;
use crate::format::encoder::{ENCODER_PREFIX, EncoderSpec};
use crate::format::folder::write_export;
use crate::format::manifest::Manifest;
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
    ///
    /// It returns the [notes](Export::notes) on what the folder holds of the training data.
    pub fn export(&self, out: impl AsRef<Path>) -> Result<Vec<String>> {
        let out = out.as_ref();
        if self.tags().is_some() {
            return Err(Error::Unfit("a model of tags has no twin in timm, whose networks choose one class".into()));
        }
        let Export { model, mut notes } = self.for_export()?;
        let weights = model.weights;
        if weights.has_int8() {
            let help = message!["train it without ", Message::setting("int8")];
            return Err(Error::Unfit(message!["timm cannot compute in int8, as this model does"].with_help(help)));
        }
        let temperature = self.decider.calibration().temperature().unwrap_or(1.0);
        let twin = self.manifest.inputs.photos().zip(twin_in_timm(&self.manifest, &weights, temperature));
        let Some((preprocessing, twin)) = twin else {
            let [onnx, web] = ["onnx", "web"].map(|format| Message::setting_with_value("format", format));
            let help = message![onnx, " exports a model of a table, and ", web, " any model"];
            return Err(Error::Unfit(
                message!["only a pretrained ResNet or DINOv2 has a twin in timm"].with_help(help),
            ));
        };
        let detector = self.manifest.ensemble_for(Purpose::Detector);

        let names: Vec<_> = (0..twin.networks.len()).map(file_name).collect();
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
            "temperature": temperature,
            "detector_temperatures": detector.map(|detector| &detector.temperatures),
        });
        let mut files = vec![
            ("config.json", serde_json::to_vec_pretty(&config)?),
            (CALIBRATION_FILE, serde_json::to_vec(self.decider.calibration())?),
        ];
        if let Some(detector) = detector {
            let mut of_detector = Weights::default();
            for prefix in [&format!("{}.", detector.name), NEIGHBOURS_PREFIX] {
                of_detector.insert_all(prefix, weights.under(prefix));
            }
            files.push(("detector.safetensors", of_detector.to_safetensors().map_err(Error::other)?));
        } else {
            notes.clear();
        }
        for (name, weights) in names.iter().zip(&twin.networks) {
            files.push((name, weights.to_safetensors().map_err(Error::other)?));
        }
        write_export(out, &files, false)?;
        Ok(notes)
    }
}

fn twin_in_timm(manifest: &Manifest, weights: &Weights, temperature: f64) -> Option<Twin> {
    let predictor = manifest.ensemble_for(Purpose::Predictor).filter(|_| manifest.pretrained.is_some())?;
    match (&predictor.network, &manifest.encoder) {
        (NetworkSpec::Image(network), _) => Some(Twin {
            architecture: network.architecture().to_string(),
            arguments: json!({}),
            first_layer: "conv1",
            last_layer: "fc",
            networks: with_temperatures_folded_in(predictor, &manifest.task, temperature, weights, "fc"),
        }),
        (_, Some(EncoderSpec::Photos(config))) => {
            let mut networks = with_temperatures_folded_in(predictor, &manifest.task, temperature, weights, "head");
            for network in &mut networks {
                network.insert_all("", weights.under(ENCODER_PREFIX));
            }
            Some(vision_transformer(config, networks))
        }
        _ => None,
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
///
/// Here a temperature leaves the logits of the base rates alone, and in PyTorch it divides all. So the bias gets what
/// `model_temperature` will take from those.
fn with_temperatures_folded_in(
    ensemble: &EnsembleSpec,
    task: &AnyTask,
    model_temperature: f64,
    of_model: &Weights,
    last_layer: &str,
) -> Vec<Weights> {
    let centre = task.prior_mean().map(|mean| Array1::from_iter(mean.iter().map(|&logit| logit as f32)));
    let mut networks = Vec::new();
    for (member, &temperature) in ensemble.temperatures.iter().enumerate() {
        for draw in 0..ensemble.draws {
            let mut weights = of_model.under(&ensemble.prefix(member, draw));
            for name in ["weight", "bias"].map(|part| format!("{last_layer}.{part}")) {
                let mut divided = weights.get(&name).map(|values| &values / temperature as f32).unwrap_or_default();
                if let Some(centre) = centre.as_ref().filter(|_| name.ends_with("bias")) {
                    divided.scaled_add((model_temperature - temperature.recip()) as f32, centre);
                }
                weights.insert(name, divided);
            }
            networks.push(weights);
        }
    }
    networks
}
