//! The network that training starts from: an architecture, or pretrained weights.

use fseb_models::{Architecture, ImageModelConfig, NetworkSpec, Stem};

use super::pretrained::{IMAGENET_CHANNELS, PretrainedKind, PretrainedNetwork, repository};
use super::settings::{NetworkChoice, PhotoSettings, USUAL_SIDE};
use crate::ensemble::{Encoding, EnsembleSpec, Purpose};
use crate::error::{Error, Result};
use crate::inputs::photo::preprocessing::Preprocessing;
use crate::task::Task;
use crate::train::hub::{DEFAULT_RESNET, DEFAULT_TRANSFORMER};
use crate::train::log::Log;

/// A transformer is given patches of this side. At the usual size of a photo, it is then one of timm's.
const PATCH: usize = 16;

pub(super) struct StartingPoint {
    pub origin: Origin,
    pub preprocessing: Preprocessing,
}

pub(super) enum Origin {
    Scratch(Architecture),
    Pretrained(PretrainedNetwork),
}

impl StartingPoint {
    /// Loads any pretrained weights, and says what will be trained.
    pub(super) fn new(settings: &PhotoSettings, log: &Log) -> Result<Self> {
        let mut side = settings.side;
        let mut network = match &settings.network {
            &NetworkChoice::FromScratch(architecture) => {
                log.note(format!("{architecture} from scratch, on photos stretched to {side}×{side}"));
                return Ok(Self::of(Origin::Scratch(architecture), side, IMAGENET_CHANNELS));
            }
            NetworkChoice::Frozen(None) => default_backbone(side, log)?,
            NetworkChoice::Frozen(Some(name)) | NetworkChoice::FineTuned(name) => {
                PretrainedNetwork::read(&repository(name, log)?)?
            }
        };
        let name = network.source.name.clone();
        let what = match network.kind {
            PretrainedKind::ResNet(depth) => format!("{} from {name}", Architecture::ResNet(depth)),
            PretrainedKind::Transformer(_) if !settings.has_frozen_backbone() => {
                let fine_tune = log.wording.name("fine_tune");
                return Err(Error::Setting(format!(
                    "{fine_tune} takes a ResNet such as {DEFAULT_RESNET}, and not {name}"
                )));
            }
            PretrainedKind::Transformer(config) => {
                let grid = (side as usize + PATCH / 2) / PATCH;
                let config = config.with_grid(grid, &mut network.weights)?.with_patch(PATCH, &mut network.weights)?;
                network.kind = PretrainedKind::Transformer(config);
                side = config.side() as u32;
                name
            }
        };
        let treatment = match settings.has_frozen_backbone() {
            true => "stays frozen under a new head",
            false => "is fine-tuned, with a frozen copy as the prior",
        };
        log.note(format!("{what} {treatment}, on photos stretched to {side}×{side}"));
        let channels = network.channels;
        Ok(Self::of(Origin::Pretrained(network), side, channels))
    }

    fn of(origin: Origin, side: u32, channels: [(f32, f32); 3]) -> Self {
        let (mean, std) = channels.into_iter().unzip();
        Self { origin, preprocessing: Preprocessing { side, mean, std } }
    }

    pub(super) fn pretrained(&self) -> Option<&PretrainedNetwork> {
        match &self.origin {
            Origin::Pretrained(network) => Some(network),
            Origin::Scratch(_) => None,
        }
    }

    /// Describes a predictor that consists of one network of this architecture.
    pub(super) fn predictor_spec(&self, architecture: Architecture, task: &Task) -> EnsembleSpec {
        let mut network = ImageModelConfig::new(architecture, self.preprocessing.shape(), task.outputs());
        if self.pretrained().is_some() {
            network = network.with_stem(Stem::ImageNet);
        }
        EnsembleSpec::single("plain", Purpose::Predictor, Encoding::Pixels, NetworkSpec::Image(network))
    }
}

/// Loads DINOv2 for photos of the usual size, and otherwise ResNet-18, whose export timm takes at any size. If that one
/// is not in the cache, the hub cannot be reached, and the other is in the cache, the other is used.
fn default_backbone(side: u32, log: &Log) -> Result<PretrainedNetwork> {
    let [first, second] =
        if side == USUAL_SIDE { [DEFAULT_TRANSFORMER, DEFAULT_RESNET] } else { [DEFAULT_RESNET, DEFAULT_TRANSFORMER] };
    let preferred = repository(first, log)?;
    match PretrainedNetwork::read(&preferred) {
        Ok(network) => {
            if first == DEFAULT_RESNET {
                let better = log.wording.with_value("model", DEFAULT_TRANSFORMER);
                log.note(format!("at this size the default is a ResNet; on all but tiny photos, {better} does better"));
            }
            Ok(network)
        }
        Err(error) if !preferred.was_unreachable() => Err(error),
        Err(error) => {
            let Ok(network) = PretrainedNetwork::read(&repository(second, log)?.without_downloads()) else {
                return Err(error);
            };
            log.warn(format!("{second} from the cache is used in place of {first}, as the hub cannot be reached"));
            Ok(network)
        }
    }
}
