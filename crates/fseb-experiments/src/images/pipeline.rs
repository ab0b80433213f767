//! The network of a recipe, and how images become its inputs.

use anyhow::{Result, ensure};
use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::{Device, Tensor};
use fseb::Pretrained;
use fseb_data::{Images, Resample, Seed, Standardiser, Transform};
use fseb_models::{Architecture, ImageModel, ResNetConfig, Stem, Weights};

use super::ImageSetup;

pub(super) struct Pipeline {
    pub architecture: Architecture,
    /// The name and the weights.
    pub pretrained: Option<(String, Pretrained)>,
    pub inputs: Inputs,
    image: [usize; 3],
    conv_variance: Option<f64>,
}

/// From pixels in `[0, 1]`.
#[derive(Clone)]
pub(super) struct Inputs {
    side: Option<usize>,
    pub standardiser: Standardiser,
}

impl Inputs {
    pub(super) fn resized(&self, images: Images) -> Result<Images, fseb_data::Error> {
        match self.side {
            Some(side) => Resample::Cubic([side; 2]).apply(images, Seed::new(0)),
            None => Ok(images),
        }
    }

    pub(super) fn resizes(&self) -> bool {
        self.side.is_some()
    }
}

impl Transform<Images> for Inputs {
    fn apply(&self, images: Images, _: Seed) -> Result<Images, fseb_data::Error> {
        self.standardiser.standardise(self.resized(images)?)
    }
}

impl Pipeline {
    pub(super) fn new(setup: &ImageSetup, train: &Images) -> Result<Self> {
        let ((_, height, width, channels), side) = (train.dim(), setup.side.map(usize::from));
        ensure!(side.is_none_or(|side| (8..=1024).contains(&side)), "setup.side must be from 8 to 1024");
        let image = [side.unwrap_or(height), side.unwrap_or(width), channels];
        let conv_variance = setup.conv_variance;
        let is_positive = |variance: f64| variance.is_finite() && variance > 0.0;
        ensure!(conv_variance.is_none_or(is_positive), "setup.conv_variance must be a positive number");
        if !setup.pretrained {
            let inputs = Inputs { side, standardiser: Standardiser::fit(train.view())? };
            return Ok(Self { architecture: setup.network.parse()?, pretrained: None, inputs, image, conv_variance });
        }
        ensure!(channels == 3, "a pretrained network takes colour images, and these are grey");
        let pretrained = Pretrained::load(&setup.network)?;
        let (architecture, standardiser) = (Architecture::ResNet(pretrained.depth), pretrained.standardiser.clone());
        Ok(Self {
            architecture,
            pretrained: Some((setup.network.clone(), pretrained)),
            inputs: Inputs { side, standardiser },
            image,
            conv_variance,
        })
    }

    /// With its first weights. A pretrained one gets a new head.
    pub(super) fn network(&self, classes: usize, seed: Seed, device: &Device) -> Result<ImageModel> {
        let Some((_, pretrained)) = &self.pretrained else {
            let network = self.architecture.init(self.image, classes, seed, device)?;
            return Ok(match self.conv_variance {
                Some(variance) => network.map(&mut ScaleConvolutions((3.0 * variance).sqrt())),
                None => network,
            });
        };
        let network = ResNetConfig::new(pretrained.depth, Stem::ImageNet, 3, classes).init(seed, device)?;
        let mut weights = pretrained.weights.clone();
        weights.insert_all("fc.", Weights::of(&network)?.under("fc."));
        Ok(ImageModel::ResNet(weights.load_into(network)?))
    }
}

/// Multiplies the weights of every convolution that is trained.
struct ScaleConvolutions(f64);

impl ModuleMapper for ScaleConvolutions {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        if D != 4 || !parameter.is_require_grad() {
            return parameter;
        }
        parameter.map(|weights| (weights * self.0).detach().require_grad())
    }
}
