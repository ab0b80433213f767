//! Reading a pretrained network for photos: a ResNet of timm or torchvision, or DINOv2.

use fseb_error::{Error, Result};
use fseb_message::{Message, message};
use fseb_models::{Depth, VisionTransformerConfig, Weights};
use fseb_prepare::Log;
use serde::Deserialize;

use crate::hub::{CONFIG_FILE, DEFAULT_TRANSFORMER, Repository, Source};

const PREPROCESSOR_FILE: &str = "preprocessor_config.json";
/// The mean and standard deviation of each channel that most pretrained networks expect.
pub const IMAGENET_CHANNELS: [(f32, f32); 3] = [(0.485, 0.229), (0.456, 0.224), (0.406, 0.225)];

/// A pretrained network for photos.
#[derive(Debug, Clone)]
pub struct PretrainedNetwork {
    /// Where it came from.
    pub source: Source,
    /// Which network it is.
    pub kind: PretrainedKind,
    /// Its weights, with any head that its file has.
    pub weights: Weights,
    /// The mean and the standard deviation of each channel, for pixels in `[0, 1]`.
    pub channels: [(f32, f32); 3],
}

/// The kinds of pretrained networks for photos.
#[derive(Debug, Clone, Copy)]
pub enum PretrainedKind {
    /// A ResNet of timm or torchvision. It has the ImageNet stem.
    ResNet(Depth),
    /// DINOv2.
    Transformer(VisionTransformerConfig),
}

/// The keys of a `config.json` that tell the kinds of network apart.
#[derive(Default, Deserialize)]
struct HubConfig {
    /// Only `transformers` writes this.
    model_type: Option<String>,
    /// Only timm writes this and the next.
    architecture: Option<String>,
    #[serde(default)]
    pretrained_cfg: Normalisation,
}

#[derive(Default, Deserialize)]
struct Normalisation {
    #[serde(alias = "image_mean")]
    mean: Option<[f32; 3]>,
    #[serde(alias = "image_std")]
    std: Option<[f32; 3]>,
    /// Only `transformers` writes this and the next two.
    do_normalize: Option<bool>,
    do_rescale: Option<bool>,
    rescale_factor: Option<f64>,
}

/// Finds the files of the network of this name.
pub fn photo_repository<'a>(name: &'a str, log: &'a Log<'a>) -> Result<Repository<'a>> {
    let from_folder = Message::setting_with_value("model", "FOLDER");
    let from_scratch = Message::setting_with_value("model", "vgg");
    let advice = message![
        "put config.json, model.safetensors and any preprocessor_config.json in a folder, and pass ",
        from_folder,
        "; or train from scratch with ",
        from_scratch
    ];
    Repository::named(name, advice, log).ok_or_else(|| {
        Error::Setting(message![
            "there is no model {name:?}; give a hub name such as {DEFAULT_TRANSFORMER}, a folder or a safetensors \
             file, or cnn, vgg or resnet18 to train from scratch"
        ])
    })
}

impl PretrainedNetwork {
    /// Loads a folder, a safetensors file, or a model on the Hugging Face hub such as `timm/resnet18.a1_in1k`, which is
    /// downloaded once.
    pub fn load(name: &str) -> Result<Self> {
        Self::read(&photo_repository(name, &Log::default())?)
    }

    /// Reads the files that have been found.
    pub fn read(repository: &Repository) -> Result<Self> {
        let json = repository.read_if_present(CONFIG_FILE)?;
        let config = json.as_deref().map(serde_json::from_slice::<HubConfig>).transpose();
        let config =
            config.map_err(|cause| repository.unusable(format!("{CONFIG_FILE}: {cause}")))?.unwrap_or_default();
        config.check().map_err(|cause| repository.unusable(cause))?;
        let is_of_transformers = config.model_type.is_some();
        let normalisation = if is_of_transformers { repository.settings(PREPROCESSOR_FILE)? } else { None };
        let channels = normalisation.unwrap_or(config.pretrained_cfg).channels();
        if !channels.iter().all(|&(mean, std)| mean.is_finite() && std.is_normal() && std > 0.0) {
            return Err(repository.unusable("its normalisation has a std that is not positive"));
        }

        let weights = repository.weights()?;
        let imported = match json.filter(|_| is_of_transformers) {
            Some(json) => VisionTransformerConfig::import_dinov2(&json, weights)
                .map(|(network, weights)| (PretrainedKind::Transformer(network), weights)),
            None => import_resnet(weights),
        };
        let (kind, weights) = imported.map_err(|cause| repository.unusable(cause))?;
        Ok(Self { source: repository.source(), kind, weights, channels })
    }
}

fn import_resnet(mut weights: Weights) -> Result<(PretrainedKind, Weights), fseb_models::Error> {
    // PyTorch's data-parallel wrapper puts this before every name.
    if weights.get("module.conv1.weight").is_some() {
        weights = weights.under("module.");
    }
    Ok((PretrainedKind::ResNet(Depth::of(&weights)?), weights))
}

impl HubConfig {
    /// Refuses a relative such as `resnetblur50`, whose weights would load and compute something else.
    fn check(&self) -> Result<(), String> {
        let is_known = |kind: &&String| ["dinov2", "resnet18", "resnet34", "resnet50"].contains(&kind.as_str());
        if let Some(kind) = self.model_type.iter().chain(&self.architecture).find(|kind| !is_known(kind)) {
            return Err(format!(
                "it is a {kind}, and only dinov2 and timm's resnet18, resnet34 and resnet50 are implemented"
            ));
        }
        Ok(())
    }
}

impl Normalisation {
    fn channels(&self) -> [(f32, f32); 3] {
        let means = self.mean.unwrap_or(IMAGENET_CHANNELS.map(|(mean, _)| mean));
        let stds = self.std.unwrap_or(IMAGENET_CHANNELS.map(|(_, std)| std));
        // Pixels are from 0 to 1 here, and from 0 to this where the network's own preprocessing normalises them.
        let white = if self.do_rescale == Some(false) {
            255.0
        } else {
            self.rescale_factor.map_or(1.0, |factor| 255.0 * factor)
        };
        let of_channel = |channel: usize| {
            if self.do_normalize == Some(false) { (0.0, 1.0) } else { (means[channel], stds[channel]) }
        };
        [0, 1, 2].map(of_channel).map(|(mean, std)| (mean / white as f32, std / white as f32))
    }
}
