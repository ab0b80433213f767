//! Writing a model's ResNets as timm and torchvision load them.

use std::path::Path;

use fseb_data::table::Wording;
use fseb_models::{ImageModel, NetworkSpec, Weights};
use serde_json::json;

use super::Model;
use crate::ensemble::Ensemble;
use crate::error::{At, Error, Result};
use crate::format::{CALIBRATION_FILE, folder};

impl Model {
    /// Writes a new folder for PyTorch, from a model that began with pretrained weights.
    ///
    /// `model.safetensors` loads into timm's or torchvision's ResNet of the same name, with as many classes. Further
    /// networks of an ensemble are `model-1.safetensors` and so on, and their probabilities are averaged.
    /// `config.json` has the classes, the preprocessing and the temperature, in timm's layout. `calibration.json` is
    /// the model's own, and `detector.safetensors` holds the networks that find unfamiliar photos.
    pub fn export(&self, out: impl AsRef<Path>) -> Result<()> {
        let out = out.as_ref();
        let not_exportable = || {
            let help = "the weights.safetensors of any model is in PyTorch's layout";
            Error::Unfit(format!("only a pretrained ResNet has a twin in timm\n  help: {help}"))
        };
        let pretrained = self.photo_networks().ok().filter(|_| self.manifest.pretrained.is_some());
        let networks = pretrained.ok_or_else(not_exportable)?;
        let NetworkSpec::Image(network) = &networks.predictor.spec.network else { return Err(not_exportable()) };
        if out.exists() && std::fs::read_dir(out).at(out)?.next().is_some() {
            return Err("the folder is not empty\n  help: choose another folder").at(out);
        }

        let resnets = with_temperatures_folded_in(&networks.predictor)?;
        let names: Vec<_> = (0..resnets.len()).map(file_name).collect();
        let preprocessing = &networks.preprocessing;
        let config = json!({
            "architecture": network.architecture(),
            "num_classes": self.manifest.task.outputs(),
            "label_names": self.classes(),
            "pretrained_cfg": {
                "input_size": [3, preprocessing.side, preprocessing.side],
                "interpolation": "bicubic",
                "crop_pct": 1.0,
                "crop_mode": "squash",
                "mean": preprocessing.mean,
                "std": preprocessing.std,
                "first_conv": "conv1",
                "classifier": "fc",
            },
            "networks": names,
            "temperature": self.calibration.temperature(),
            "detector_temperatures": networks.detector.as_ref().map(|detector| &detector.spec.temperatures),
        });
        let mut files = vec![
            ("config.json", serde_json::to_vec_pretty(&config)?),
            (CALIBRATION_FILE, serde_json::to_vec(&self.calibration)?),
        ];
        if let Some(detector) = &networks.detector {
            let mut weights = Weights::default();
            detector.add_weights_to(&mut weights)?;
            files.push(("detector.safetensors", weights.to_safetensors()?));
        }
        files.extend(names.iter().map(String::as_str).zip(resnets));
        folder::write(out, &files, false, Wording::default())
    }
}

fn file_name(network: usize) -> String {
    if network == 0 { "model.safetensors".into() } else { format!("model-{network}.safetensors") }
}

/// Saves each network as safetensors, with its head divided by its member's temperature.
fn with_temperatures_folded_in(ensemble: &Ensemble<ImageModel>) -> Result<Vec<Vec<u8>>> {
    let mut files = Vec::new();
    for (draws, &temperature) in ensemble.members.iter().zip(&ensemble.spec.temperatures) {
        for network in draws {
            let mut weights = Weights::of(network)?;
            for name in ["fc.weight", "fc.bias"] {
                let divided = weights.get(name).map(|values| &values / temperature as f32);
                weights.insert(name, divided.unwrap_or_default());
            }
            files.push(weights.to_safetensors()?);
        }
    }
    Ok(files)
}
