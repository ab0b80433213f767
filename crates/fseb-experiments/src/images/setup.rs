//! The `[setup]` of a recipe on images.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use fseb_data::{AugMix, Augment, Dataset, Images, Ramp, Seed, Source};
use serde::{Deserialize, Serialize};

use crate::own_data::OwnData;
use crate::settings::ScoreOn;

/// A run is known by its serialised settings. So a new field is left out where it is unset, and earlier runs and their
/// checkpoints keep their names.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImageSetup {
    pub score_on: ScoreOn,
    /// The user's images, in the experiment `own`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<OwnData>,
    /// A network of the zoo. With `pretrained`, it is the hub name or safetensors file of a ResNet, which is fine-tuned, or
    /// of DINOv2, which stays frozen under a new head.
    pub network: String,
    #[serde(default)]
    pub pretrained: bool,
    /// The variance of a convolution's first weights, times its fan-in. Without it, that is a third.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conv_variance: Option<f64>,
    /// Images are resized to this.
    pub side: Option<u16>,
    /// The side of the images while a ResNet trains, as a list of `[share of the run, pixels]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_schedule: Option<Ramp>,
    /// The hidden layers of the head on a frozen encoder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub head: Vec<usize>,
    /// Shifts, mirror images and erased squares, for the training images.
    pub augment: Augment,
    /// Whether each training image is mirrored in every second epoch, and not at random.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub alternate_flips: bool,
    /// AugMix, for training images and context points alike, so that its traces do not tell them apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub augmix: Option<AugMix>,
    /// The share of the images that get AugMix, as a list of `[share of the run, share of the images]`. Without it, all do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub augmix_schedule: Option<Ramp>,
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
    /// Whether a run on CIFAR-10 keeps 20 more classes of CIFAR-100 out of its contexts, to be tested against them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub near_outside: bool,
    /// The most images of the first outside set that are scored, for a network that is slow to run. Without it, all are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_images: Option<NonZeroUsize>,
    /// The test or validation images that are scored at each severity of each corruption.
    #[serde(default)]
    pub corrupted_images: usize,
}

/// The training images of a run, and those that it sets aside.
pub(super) struct Splits {
    pub train: Dataset<Images>,
    pub calibration: Dataset<Images>,
}

impl ImageSetup {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(self.calibration_share > 0.0, "setup.calibration_share must be above 0");
        let smoothing = self.label_smoothing.unwrap_or_default();
        ensure!((0.0..1.0).contains(&smoothing), "setup.label_smoothing must be at least 0 and below 1");
        let is_positive = |variance: f64| variance.is_finite() && variance > 0.0;
        ensure!(self.conv_variance.is_none_or(is_positive), "setup.conv_variance must be a positive number");

        let mut sides = self.side_schedule.iter().flat_map(Ramp::values).chain(self.side.map(f64::from));
        ensure!(sides.all(|side| (8.0..=1024.0).contains(&side)), "setup.side and its schedule must be from 8 to 1024");
        ensure!(
            self.side.is_some() || self.side_schedule.is_none(),
            "setup.side_schedule needs a setup.side to score at"
        );
        let mut shares = self.augmix_schedule.iter().flat_map(Ramp::values);
        ensure!(shares.all(|share| (0.0..=1.0).contains(&share)), "setup.augmix_schedule must be from 0 to 1");
        Ok(())
    }

    pub(super) fn split(&self, images: Dataset<Images>, seed: Seed) -> Result<Splits> {
        let share = self.calibration_share.max(2.0 / images.examples() as f64);
        let (mut train, calibration) =
            images.split(share, seed.fork("calibration", 0)).context("setup.calibration_share")?;
        if let Some(share) = self.train_share.filter(|&share| share != 1.0) {
            train = train.split_stratified(share, seed.fork("share", 0)).context("setup.train_share")?.1;
        }
        Ok(Splits { train, calibration })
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
