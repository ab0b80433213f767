//! The network that training starts from: an architecture, or pretrained weights.

use fseb_decide::AnyTask;
use fseb_error::{Error, Result};
use fseb_folds::Predecessor;
use fseb_inputs::{Encoding, Preprocessing};
use fseb_message::{Message, message};
use fseb_models::{Architecture, ImageModelConfig, NetworkSpec, Stem, VisionTransformerConfig};
use fseb_predict::{ENCODER_PREFIX, EncoderSpec, EnsembleSpec, Purpose};
use fseb_prepare::Log;

use super::settings::{NetworkChoice, PhotoSettings, USUAL_SIDE, no_int8_for};
use crate::fine_tuning::job::check_single_encoder;
use fseb_pretrained::{DEFAULT_RESNET, DEFAULT_TRANSFORMER};
use fseb_pretrained::{IMAGENET_CHANNELS, PretrainedKind, PretrainedNetwork, photo_repository};

/// A transformer is given patches of this side. At the usual size of a photo, it is then one of timm's.
const PATCH: usize = 16;

pub(super) struct StartingPoint {
    pub origin: Origin,
    pub preprocessing: Preprocessing,
}

pub(super) enum Origin {
    /// A whole network, whose weights are random or those of an older model.
    Scratch(Architecture),
    Pretrained(PretrainedNetwork),
}

impl StartingPoint {
    /// Loads any pretrained weights, and says what will be trained.
    pub(super) fn new(settings: &PhotoSettings, log: &Log) -> Result<Self> {
        if let Some(old) = &settings.old {
            return Self::of_old(old, settings.has_frozen_backbone());
        }
        let mut side = settings.side;
        let mut network = match &settings.network {
            &NetworkChoice::FromScratch(architecture) => {
                log.note(format!("{architecture} from scratch, on photos stretched to {side}×{side}"));
                return Ok(Self::of(Origin::Scratch(architecture), side, IMAGENET_CHANNELS));
            }
            NetworkChoice::Frozen(None) if settings.is_int8 => {
                PretrainedNetwork::read(&photo_repository(DEFAULT_TRANSFORMER, log)?)?
            }
            NetworkChoice::Frozen(None) => default_backbone(side, log)?,
            NetworkChoice::Frozen(Some(name)) | NetworkChoice::FineTuned(name) => {
                PretrainedNetwork::read(&photo_repository(name, log)?)?
            }
        };
        let name = network.source.name.clone();
        let what = match network.kind {
            PretrainedKind::ResNet(depth) if settings.is_int8 => return Err(no_int8_for(Architecture::ResNet(depth))),
            PretrainedKind::ResNet(depth) => format!("{} from {name}", Architecture::ResNet(depth)),
            PretrainedKind::Transformer(config) => {
                if !settings.has_frozen_backbone() {
                    check_single_encoder(&settings.recipe)?;
                }
                let grid = (side as usize + PATCH / 2) / PATCH;
                let config = config
                    .with_grid(grid, &mut network.weights)
                    .map_err(Error::other)?
                    .with_patch(PATCH, &mut network.weights)
                    .map_err(Error::other)?;
                network.kind = PretrainedKind::Transformer(config);
                side = config.side() as u32;
                if settings.is_int8 {
                    network.weights = network.weights.quantised();
                    format!("{name} in int8")
                } else {
                    name
                }
            }
        };
        let treatment = match settings.has_frozen_backbone() {
            true => "stays frozen under a new head",
            false => "is fine-tuned, with a frozen copy as the prior",
        };
        log.note(message![what, " {treatment}, on photos stretched to {side}×{side}"]);
        let channels = network.channels;
        Ok(Self::of(Origin::Pretrained(network), side, channels))
    }

    /// Takes the frozen backbone of an older model, or else the architecture of its whole networks.
    fn of_old(old: &Predecessor, is_frozen: bool) -> Result<Self> {
        let of_table = || Error::Unfit("the old model takes a table, not photos".into());
        let preprocessing = old.manifest.inputs.photos().ok_or_else(of_table)?.clone();
        let spec = old.predictor();
        let (kind, weights) = match (&old.manifest.encoder, &spec.network) {
            (Some(EncoderSpec::Photos(config)), _) => {
                (PretrainedKind::Transformer(*config), old.weights.under(ENCODER_PREFIX))
            }
            (_, NetworkSpec::Image(config)) => match config.architecture() {
                Architecture::ResNet(depth) if is_frozen && old.manifest.pretrained.is_some() => {
                    (PretrainedKind::ResNet(depth), old.weights.under(&spec.prefix(0, 0)))
                }
                architecture => return Ok(Self { origin: Origin::Scratch(architecture), preprocessing }),
            },
            _ => return Err(of_table()),
        };
        // The preprocessing takes the place of these channels.
        let network = PretrainedNetwork { source: old.source(), kind, weights, channels: IMAGENET_CHANNELS };
        Ok(Self { origin: Origin::Pretrained(network), preprocessing })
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

    /// The pretrained network, if it is a transformer.
    pub(super) fn transformer(&self) -> Option<(VisionTransformerConfig, &PretrainedNetwork)> {
        let network = self.pretrained()?;
        if let PretrainedKind::Transformer(config) = network.kind { Some((config, network)) } else { None }
    }

    /// Describes a predictor that consists of one network of this architecture.
    pub(super) fn predictor_spec(&self, architecture: Architecture, task: &AnyTask) -> EnsembleSpec {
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
    let preferred = photo_repository(first, log)?;
    match PretrainedNetwork::read(&preferred) {
        Ok(network) => {
            if first == DEFAULT_RESNET {
                let better = Message::setting_with_value("model", DEFAULT_TRANSFORMER);
                log.note(message![
                    "at this size the default is a ResNet; on all but tiny photos, ",
                    better,
                    " does better"
                ]);
            }
            Ok(network)
        }
        Err(error) if !preferred.was_unreachable() => Err(error),
        Err(error) => {
            let Ok(network) = PretrainedNetwork::read(&photo_repository(second, log)?.without_downloads()) else {
                return Err(error);
            };
            log.warn(format!("{second} from the cache is used in place of {first}, as the hub cannot be reached"));
            Ok(network)
        }
    }
}
