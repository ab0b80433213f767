//! Which network to train, and its first weights.

use std::path::{Path, PathBuf};

use fseb_data::Standardiser;
use fseb_models::{Architecture, Depth, Weights};

use crate::error::At;
use crate::photos::Setup;
use crate::train::session::Session;
use crate::{Error, Result};

pub(super) const FILE: &str = "model.safetensors";
const DEFAULT: &str = "timm/resnet18.a1_in1k";
/// The mean and standard deviation of each channel that timm's and torchvision's ResNets expect.
const IMAGENET: [(f32, f32); 3] = [(0.485, 0.229), (0.456, 0.224), (0.406, 0.225)];

/// Told the share of a download that is done. It fails if the download is to stop.
pub(super) type Progress<'a> = &'a dyn Fn(f64) -> Result<()>;

/// A ResNet of timm or torchvision that was trained on ImageNet.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pretrained {
    /// Which one it is. It has the ImageNet stem.
    pub depth: Depth,
    /// Its weights, with its head for ImageNet's classes if the file has that.
    pub weights: Weights,
    /// What turns pixels in `[0, 1]` into its inputs.
    pub standardiser: Standardiser,
}

impl Pretrained {
    /// From a safetensors file, or by a name on the Hugging Face hub such as `timm/resnet18.a1_in1k`, which is
    /// downloaded once.
    pub fn load(name: &str) -> Result<Self> {
        Self::read(&locate(name, &|_| Ok(()))?)
    }

    fn read(path: &Path) -> Result<Self> {
        let weights = Weights::from_safetensors(&std::fs::read(path).at(path)?).at(path)?;
        // PyTorch's data-parallel wrapper puts this before every name.
        let weights = if weights.get("module.conv1.weight").is_some() { weights.under("module.") } else { weights };
        Ok(Self { depth: Depth::of(&weights).at(path)?, weights, standardiser: Standardiser::new(IMAGENET) })
    }
}

/// The setup, and the weights of a pretrained network.
pub(super) fn choose(session: &Session) -> Result<(Setup, Option<Weights>)> {
    let (config, name) = (&session.config, session.config.model.as_deref().unwrap_or(DEFAULT));
    let (mean, std) = IMAGENET.into_iter().unzip();
    if let Ok(architecture) = name.parse::<Architecture>() {
        if config.fine_tune {
            return Err(Error::Setting(format!(
                "--model {name} trains from scratch, so there is nothing to --fine-tune; give a hub name such as {DEFAULT}"
            )));
        }
        let side = config.image_size.unwrap_or(32);
        session.note(format!("{name} from scratch, on photos stretched to {side}×{side}"));
        return Ok((Setup { architecture: architecture.to_string(), pretrained: None, side, mean, std }, None));
    }

    let path = locate(name, &|done| session.progress("downloading the weights", done))?;
    let Pretrained { depth, weights, .. } = Pretrained::read(&path)?;
    let architecture = Architecture::ResNet(depth).to_string();
    let (side, shown) = (
        config.image_size.unwrap_or(224),
        if Path::new(name).exists() { path.file_name().and_then(|name| name.to_str()) } else { None },
    );
    let pretrained = shown.unwrap_or(name).to_owned();
    let what = if config.fine_tune {
        "is fine-tuned, with a frozen copy as the prior"
    } else {
        "stays frozen under a new head"
    };
    session.note(format!("{architecture} from {pretrained} {what}, on photos stretched to {side}×{side}"));
    Ok((Setup { architecture, pretrained: Some(pretrained), side, mean, std }, Some(weights)))
}

#[cfg_attr(not(feature = "hub"), expect(unused_variables))]
fn locate(name: &str, progress: Progress) -> Result<PathBuf> {
    let path = Path::new(name);
    let word = |part: &str| {
        !part.starts_with('.')
            && !part.is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    match name.split_once('/') {
        _ if path.is_dir() => Ok(path.join(FILE)),
        _ if path.exists() || name.ends_with(".safetensors") => Ok(path.into()),
        Some((owner, model)) if word(owner) && word(model) => std::cfg_select! {
            feature = "hub" => super::hub::fetch(name, progress),
            _ => Err(Error::Setting(format!("this build lacks the feature `hub`; get {FILE} of {name}, and give its path as the model"))),
        },
        _ => Err(Error::Setting(format!(
            "there is no model {name:?}; give a hub name such as {DEFAULT}, a safetensors file, or cnn, vgg or resnet18 to train from scratch"
        ))),
    }
}
