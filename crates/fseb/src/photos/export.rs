//! A model's ResNets, as timm and torchvision load them.

use std::path::Path;

use fseb_models::Weights;
use serde_json::json;

use crate::error::At;
use crate::model::folder;
use crate::{Error, Model, Result};

impl Model {
    /// Writes a new folder for PyTorch, from a model that began with pretrained weights.
    ///
    /// `model.safetensors` loads into timm's or torchvision's ResNet of the same name, with as many classes. Further
    /// networks of an ensemble are `model-1.safetensors` and so on, and their probabilities are averaged.
    /// `config.json` has the classes, the preprocessing and the temperature, in timm's layout. `calibration.json` is
    /// the model's own, and `detector.safetensors` holds the networks that find unfamiliar photos.
    pub fn export(&self, out: impl AsRef<Path>) -> Result<()> {
        let (out, photos) = (out.as_ref(), self.photos().ok().filter(|photos| photos.setup.pretrained.is_some()));
        let cause = "only a pretrained ResNet has a twin in timm\n  help: the weights.safetensors of any model is in PyTorch's layout";
        let photos = photos.ok_or_else(|| Error::Unfit(cause.into()))?;
        if out.exists() && std::fs::read_dir(out).at(out)?.next().is_some() {
            return Err("the folder is not empty\n  help: choose another --out").at(out);
        }

        let mut networks = Vec::new();
        for (draws, &temperature) in photos.networks.members.iter().zip(&photos.networks.roster.temperatures) {
            for network in draws {
                let mut weights = Weights::of(network)?;
                for name in ["fc.weight", "fc.bias"] {
                    let tempered = weights.get(name).map(|values| &values / temperature as f32);
                    weights.insert(name, tempered.unwrap_or_default());
                }
                let name = if networks.is_empty() { "model".into() } else { format!("model-{}", networks.len()) };
                networks.push((format!("{name}.safetensors"), weights.to_safetensors()?));
            }
        }
        let (setup, calibration) = (&photos.setup, serde_json::to_value(self.calibration())?);
        let config = json!({
            "architecture": setup.architecture,
            "num_classes": self.manifest.task.outputs(),
            "label_names": self.classes(),
            "pretrained_cfg": {
                "input_size": [3, setup.side, setup.side],
                "interpolation": "bicubic",
                "crop_pct": 1.0,
                "crop_mode": "squash",
                "mean": setup.mean,
                "std": setup.std,
                "first_conv": "conv1",
                "classifier": "fc",
            },
            "networks": Vec::from_iter(networks.iter().map(|network| &network.0)),
            "temperature": calibration["answers"]["temperature"],
            "detector_temperatures": photos.detectors.as_ref().map(|detectors| &detectors.roster.temperatures),
        });
        let mut files = vec![
            ("config.json", serde_json::to_vec_pretty(&config)?),
            (folder::CALIBRATION, serde_json::to_vec(&calibration)?),
        ];
        if let Some(detectors) = &photos.detectors {
            let mut weights = Weights::default();
            detectors.add_weights_to(&mut weights)?;
            files.push(("detector.safetensors", weights.to_safetensors()?));
        }
        files.extend(networks.iter_mut().map(|(name, bytes)| (name.as_str(), std::mem::take(bytes))));
        folder::write(out, &files, false)
    }
}
