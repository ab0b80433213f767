//! The network that training starts from: an architecture, and perhaps its pretrained weights.

use fseb_models::{Architecture, ImageModelConfig, NetworkSpec, Stem, Weights};

use super::pretrained::{IMAGENET_CHANNELS, Pretrained, recorded_name};
use super::settings::{NetworkChoice, PhotoSettings};
use crate::ensemble::{Encoding, EnsembleSpec, Purpose};
use crate::error::Result;
use crate::inputs::photo::preprocessing::Preprocessing;
use crate::task::Task;
use crate::train::log::Log;

pub(super) struct StartingPoint {
    architecture: Architecture,
    pub preprocessing: Preprocessing,
    pub pretrained: Option<NamedWeights>,
}

pub(super) struct NamedWeights {
    pub name: String,
    pub weights: Weights,
}

impl StartingPoint {
    /// Loads any pretrained weights, and says what will be trained.
    pub(super) fn new(settings: &PhotoSettings, log: &Log) -> Result<Self> {
        let side = settings.side;
        let (mean, std) = IMAGENET_CHANNELS.into_iter().unzip();
        let preprocessing = Preprocessing { side, mean, std };
        let (source, treatment) = match &settings.network {
            &NetworkChoice::FromScratch(architecture) => {
                log.note(format!("{architecture} from scratch, on photos stretched to {side}×{side}"));
                return Ok(Self { architecture, preprocessing, pretrained: None });
            }
            NetworkChoice::Frozen(source) => (source, "stays frozen under a new head"),
            NetworkChoice::FineTuned(source) => (source, "is fine-tuned, with a frozen copy as the prior"),
        };
        let progress = |done| log.progress("downloading the weights", done);
        let Pretrained { depth, weights, .. } = Pretrained::load_with_progress(source, &progress, log.wording)?;
        let architecture = Architecture::ResNet(depth);
        let name = recorded_name(source).to_owned();
        log.note(format!("{architecture} from {name} {treatment}, on photos stretched to {side}×{side}"));
        Ok(Self { architecture, preprocessing, pretrained: Some(NamedWeights { name, weights }) })
    }

    /// Describes a predictor that consists of one such network.
    pub(super) fn predictor_spec(&self, task: &Task) -> EnsembleSpec {
        let mut network = ImageModelConfig::new(self.architecture, self.preprocessing.shape(), task.outputs());
        if self.pretrained.is_some() {
            network = network.with_stem(Stem::ImageNet);
        }
        EnsembleSpec::single("plain", Purpose::Predictor, Encoding::Pixels, NetworkSpec::Image(network))
    }
}
