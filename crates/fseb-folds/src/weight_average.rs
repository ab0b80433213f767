//! A moving average of a network's weights.
//!
//! Early stopping takes a network from the middle of its schedule, where the learning rate still shakes its weights. Their
//! average is calmer, and predicts better.

use burn::module::Module;
use fseb_error::{Error, Result};
use fseb_models::Weights;
use fseb_train::Checkpoint;

/// The average reaches back over about a quarter of the steps so far, and over this many at most.
const LONGEST_MEMORY: f64 = 60.0;
const ATTACHMENT: &str = "average";

#[derive(Debug, Default)]
pub(crate) struct WeightAverage(Weights);

impl WeightAverage {
    /// The number of steps after which the weights should next be added.
    pub(crate) fn steps_to_next_update(step: usize) -> usize {
        (step / 16).clamp(5, 20)
    }

    /// Adds the weights that `model` has at `step`, which is `steps_taken` after the last ones.
    pub(crate) fn update(&mut self, model: &impl Module, step: usize, steps_taken: usize) -> Result<()> {
        let memory = (step as f64 / 4.0).min(LONGEST_MEMORY);
        let kept_share = (-(steps_taken as f64) / memory).exp() as f32;
        let mut average = Weights::default();
        for (name, values) in Weights::of(model).map_err(Error::other)?.iter() {
            let mut values = values.to_owned();
            if let Some(before) = self.0.get(name) {
                values.zip_mut_with(&before, |value, before| *value += kept_share * (before - *value));
            }
            average.insert(name, values);
        }
        self.0 = average;
        Ok(())
    }

    /// A copy of `model` with the averaged weights.
    pub(crate) fn applied_to<M: Module>(&self, model: &M) -> Result<M> {
        self.0.load_into(model.clone()).map_err(Error::other)
    }

    pub(crate) fn attach_to(&self, checkpoint: &mut Checkpoint) -> Result<()> {
        checkpoint.attach(ATTACHMENT, self.0.to_safetensors().map_err(Error::other)?);
        Ok(())
    }

    pub(crate) fn restored_from(checkpoint: &Checkpoint) -> Result<Self> {
        let of_another_training = || Error::Unfit("the checkpoint is of another training".into());
        Ok(Self(
            Weights::from_safetensors(checkpoint.attached(ATTACHMENT).ok_or_else(of_another_training)?)
                .map_err(Error::other)?,
        ))
    }
}
