//! How the images of a training step are changed, which can depend on how far the run has come.

use std::num::NonZeroUsize;

use fseb_data::{AlternatingFlips, AugMix, Augment, Dataset, Error, Images, Ramp, Seed, Source, Transform};
use ndarray::s;

use super::ImageSetup;
use super::pipeline::Inputs;
use crate::settings::Settings;

/// A side that follows a schedule is rounded to a multiple of this.
const SIDE_STEP: f64 = 8.0;

#[derive(Clone)]
pub(super) struct Augmentation {
    /// Those of a trained network.
    pub inputs: Inputs,
    augment: Augment,
    alternate_flips: bool,
    augmix: Option<AugMix>,
    augmix_schedule: Option<Ramp>,
    side_schedule: Option<Ramp>,
    steps: usize,
    steps_per_epoch: NonZeroUsize,
}

impl Augmentation {
    pub(super) fn new(settings: &Settings<ImageSetup>, inputs: &Inputs, examples: usize) -> Self {
        let Settings { setup, train, .. } = settings;
        let mut augment = setup.augment;
        augment.flip &= !setup.alternate_flips;
        Self {
            inputs: inputs.clone(),
            augment,
            alternate_flips: setup.alternate_flips,
            augmix: setup.augmix,
            augmix_schedule: setup.augmix_schedule.clone(),
            side_schedule: setup.side_schedule.clone(),
            steps: train.steps(examples),
            steps_per_epoch: train.steps_per_epoch(examples),
        }
    }

    /// The inputs of the network, from these training images.
    pub(super) fn of_training(
        &self,
        train: Dataset<Images>,
        seed: Seed,
    ) -> Box<dyn Source<Inputs = Images, Targets = Vec<usize>> + '_> {
        let augment = |images, seed| self.augment.apply(self.mixed(images, seed)?, seed);
        let resize = |images, seed| self.resized_inputs(images, seed);
        if self.alternate_flips {
            return Box::new(AlternatingFlips::new(train, self.steps_per_epoch, seed).then(augment).then(resize));
        }
        Box::new(train.then(augment).then(resize))
    }

    /// These images, after this step's AugMix.
    pub(super) fn mixed(&self, mut images: Images, seed: Seed) -> Result<Images, Error> {
        let Some(augmix) = self.augmix else { return Ok(images) };
        let share = self.value_of(self.augmix_schedule.as_ref(), seed).unwrap_or(1.0);
        // A batch is in a random order, so its first images are a random choice.
        let count = (share * images.dim().0 as f64).round() as usize;
        if count > 0 {
            let mut first = images.slice_mut(s![..count, .., .., ..]);
            let mixed = augmix.apply(first.to_owned(), seed)?;
            first.assign(&mixed);
        }
        Ok(images)
    }

    /// The inputs of the network, at this step's size.
    pub(super) fn resized_inputs(&self, images: Images, seed: Seed) -> Result<Images, Error> {
        match self.value_of(self.side_schedule.as_ref(), seed) {
            Some(side) => self.inputs.at_side(((side / SIDE_STEP).round() * SIDE_STEP) as usize).apply(images, seed),
            None => self.inputs.apply(images, seed),
        }
    }

    fn value_of(&self, schedule: Option<&Ramp>, seed: Seed) -> Option<f64> {
        Some(schedule?.at(seed.step() as f64 / self.steps as f64))
    }
}
