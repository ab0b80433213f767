//! The network of a recipe, and how images become its inputs.

use anyhow::{Result, bail, ensure};
use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::{Device, Tensor};
use fseb_data::{Images, Resample, Seed, Standardiser, Transform};
use fseb_models::{Architecture, ImageModel, ImageModelConfig, Stem, Weights};
use fseb_pretrained::{PretrainedKind, PretrainedNetwork};

use super::ImageSetup;

pub(super) struct Pipeline {
    pub architecture: Architecture,
    /// The name and the weights.
    pub pretrained: Option<(String, Weights)>,
    pub inputs: Inputs,
    image: [usize; 3],
    conv_variance: Option<f64>,
}

/// From pixels in `[0, 1]`.
#[derive(Clone)]
pub(super) struct Inputs {
    pub side: Option<usize>,
    pub standardiser: Standardiser,
}

impl Inputs {
    /// The same, at another size.
    pub(super) fn at_side(&self, side: usize) -> Self {
        Self { side: Some(side), ..self.clone() }
    }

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
    pub(super) fn new(setup: &ImageSetup, pretrained: Option<PretrainedNetwork>, train: &Images) -> Result<Self> {
        let ((_, height, width, channels), side) = (train.dim(), setup.side.map(usize::from));
        let image = [side.unwrap_or(height), side.unwrap_or(width), channels];
        let conv_variance = setup.conv_variance;
        let Some(PretrainedNetwork { kind, weights, channels, .. }) = pretrained else {
            let architecture = setup.network.parse()?;
            let takes_any_size = matches!(architecture, Architecture::ResNet(_));
            ensure!(takes_any_size || setup.side_schedule.is_none(), "setup.side_schedule takes a ResNet");
            let inputs = Inputs { side, standardiser: Standardiser::fit(train.view())? };
            return Ok(Self { architecture, pretrained: None, inputs, image, conv_variance });
        };
        ensure!(image[2] == 3, "a pretrained network takes colour images, and these are grey");
        let PretrainedKind::ResNet(depth) = kind else {
            bail!("{}: it is a transformer, and not a ResNet", setup.network);
        };
        Ok(Self {
            architecture: Architecture::ResNet(depth),
            pretrained: Some((setup.network.clone(), weights)),
            inputs: Inputs { side, standardiser: Standardiser::new(channels) },
            image,
            conv_variance,
        })
    }

    /// Describes the network, for this many classes.
    pub(super) fn config(&self, classes: usize) -> ImageModelConfig {
        let config = ImageModelConfig::new(self.architecture, self.image, classes);
        if self.pretrained.is_some() { config.with_stem(Stem::ImageNet) } else { config }
    }

    /// With its first weights. A pretrained one gets a new head.
    pub(super) fn network(&self, classes: usize, seed: Seed, device: &Device) -> Result<ImageModel> {
        let network = self.config(classes).init(seed, device)?;
        let Some((_, pretrained)) = &self.pretrained else {
            return Ok(match self.conv_variance {
                Some(variance) => network.map(&mut ScaleConvolutions((3.0 * variance).sqrt())),
                None => network,
            });
        };
        let mut weights = pretrained.clone();
        weights.insert_all("fc.", Weights::of(&network)?.under("fc."));
        Ok(weights.load_into(network)?)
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
