//! The `[setup]` of a recipe on images.

use fseb_data::{AugMix, Augment, Images, Seed, Transform};
use serde::{Deserialize, Serialize};

use crate::settings::ScoreOn;

/// A run is known by its serialised settings. So a new field is left out where it is unset, and earlier runs and their
/// checkpoints keep their names.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImageSetup {
    pub score_on: ScoreOn,
    /// A network of the zoo; or, with `pretrained`, the hub name or safetensors file of a ResNet.
    pub network: String,
    #[serde(default)]
    pub pretrained: bool,
    /// The variance of a convolution's first weights, times its fan-in. Without it, that is a third.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conv_variance: Option<f64>,
    /// Images are resized to this.
    pub side: Option<u16>,
    /// Shifts, mirror images and erased squares, for the training images.
    pub augment: Augment,
    /// AugMix, for training images and context points alike, so that its traces do not tell them apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub augmix: Option<AugMix>,
    /// How context points are distorted: `false`, `true` for `Distort`, or `"paper"` for `PaperDistort`.
    #[serde(default)]
    pub distort_contexts: Distortion,
    /// The share of each label that is spread evenly over all the classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_smoothing: Option<f64>,
    /// The share of the training images that sets the temperature and the saved model's thresholds, and is not trained on.
    pub calibration_share: f64,
    /// The share of the others that is used; all, if not given.
    pub train_share: Option<f64>,
    /// Whether a run on FashionMNIST is also scored against grey CIFAR-10.
    #[serde(default)]
    pub grey_cifar: bool,
    /// Whether a test run on FashionMNIST is also scored against grey SVHN. A validation run never is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub grey_svhn: bool,
    /// The test or validation images that are scored at each severity of each corruption.
    #[serde(default)]
    pub corrupted_images: usize,
}

impl ImageSetup {
    /// Training images, after all of the recipe's augmentation.
    pub(super) fn augmented(&self, mut images: Images, seed: Seed) -> Result<Images, fseb_data::Error> {
        if let Some(augmix) = self.augmix {
            images = augmix.apply(images, seed)?;
        }
        self.augment.apply(images, seed)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "true, false or \"paper\"")]
pub(crate) enum Distortion {
    Paper,
    #[serde(untagged)]
    Strong(bool),
}

impl Default for Distortion {
    fn default() -> Self {
        Self::Strong(false)
    }
}
