//! Finding and reading the weights of a pretrained ResNet.

use std::path::{Path, PathBuf};

use fseb_data::Standardiser;
use fseb_data::table::Wording;
use fseb_models::{Depth, Weights};

use crate::error::{At, Error, Result};

pub(super) const DEFAULT_WEIGHTS: &str = "timm/resnet18.a1_in1k";
/// The name of the file of weights in a repository of the hub.
const WEIGHTS_FILE: &str = "model.safetensors";
/// The mean and standard deviation of each channel that timm's and torchvision's ResNets expect.
pub(super) const IMAGENET_CHANNELS: [(f32, f32); 3] = [(0.485, 0.229), (0.456, 0.224), (0.406, 0.225)];

/// A ResNet of timm or torchvision that was trained on ImageNet.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pretrained {
    /// Which ResNet it is. It has the ImageNet stem.
    pub depth: Depth,
    /// Its weights, with its head for ImageNet's classes if the file has that.
    pub weights: Weights,
    /// What turns pixels in `[0, 1]` into its inputs.
    pub standardiser: Standardiser,
}

impl Pretrained {
    /// Loads a safetensors file, or a model on the Hugging Face hub such as `timm/resnet18.a1_in1k`, which is
    /// downloaded once.
    pub fn load(name: &str) -> Result<Self> {
        Self::load_with_progress(name, &|_| Ok(()), Wording::default())
    }

    /// `progress` is told the share of a download that is done. It fails if the download is to stop.
    pub(super) fn load_with_progress(
        name: &str,
        progress: &dyn Fn(f64) -> Result<()>,
        wording: Wording,
    ) -> Result<Self> {
        let path = locate(name, progress, wording)?;
        let mut weights = Weights::from_safetensors(&std::fs::read(&path).at(&path)?).at(&path)?;
        // PyTorch's data-parallel wrapper puts this before every name.
        if weights.get("module.conv1.weight").is_some() {
            weights = weights.under("module.");
        }
        let depth = Depth::of(&weights).at(&path)?;
        Ok(Self { depth, weights, standardiser: Standardiser::new(IMAGENET_CHANNELS) })
    }
}

/// The name by which a model remembers its pretrained weights. That of a local file leaves out the user's folders.
pub(super) fn recorded_name(name: &str) -> &str {
    let path = Path::new(name);
    if path.is_dir() {
        WEIGHTS_FILE
    } else if path.exists() {
        path.file_name().and_then(|file| file.to_str()).unwrap_or(name)
    } else {
        name
    }
}

#[cfg_attr(not(feature = "hub"), expect(unused_variables))]
fn locate(name: &str, progress: &dyn Fn(f64) -> Result<()>, wording: Wording) -> Result<PathBuf> {
    let path = Path::new(name);
    if path.is_dir() {
        return Ok(path.join(WEIGHTS_FILE));
    }
    if path.exists() || name.ends_with(".safetensors") {
        return Ok(path.into());
    }
    if !is_hub_name(name) {
        return Err(Error::Setting(format!(
            "there is no model {name:?}; give a hub name such as {DEFAULT_WEIGHTS}, a safetensors file, or cnn, vgg or \
             resnet18 to train from scratch"
        )));
    }
    std::cfg_select! {
        feature = "hub" => super::hub::fetch(name, WEIGHTS_FILE, progress, wording),
        _ => Err(Error::Setting(format!(
            "this build lacks the feature `hub`; get {WEIGHTS_FILE} of {name}, and give its path as the model"
        ))),
    }
}

/// Whether a name has the form `owner/model`.
fn is_hub_name(name: &str) -> bool {
    let is_word = |part: &str| {
        let is_allowed = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        !part.is_empty() && !part.starts_with('.') && part.chars().all(is_allowed)
    };
    name.split_once('/').is_some_and(|(owner, model)| is_word(owner) && is_word(model))
}
