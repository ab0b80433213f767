//! Fine-tuning a vision transformer.

use std::sync::Arc;

use burn::tensor::{Device, Tensor};
use fseb_data::{Augment, Images, Transform};
use fseb_error::{Error, Result};
use fseb_folds::{Examples, FoldData, FoldTrainer, sampler_from_fn};
use fseb_inputs::Preprocessing;
use fseb_models::{VisionTransformer, VisionTransformerConfig, Weights};
use fseb_network::{Input, to_host};
use fseb_prepare::Split;
use ndarray::Axis;

use super::contexts::{context_pictures, shift_of};
use super::networks::PhotoJob;
use crate::fine_tuning::job::{FineTuned, FineTuning};
use crate::fine_tuning::network::{HiddenStates, Standardisation};
use crate::frozen::features::Features;
use crate::frozen::heads::train_heads;

/// So many blocks are trained, at most. Those below stay frozen.
const TRAINED_BLOCKS: usize = 4;

/// Makes the inputs of the blocks that are trained.
struct PhotoStates {
    frozen: VisionTransformer,
    preprocessing: Preprocessing,
    device: Device,
}

impl PhotoStates {
    /// Runs the frozen blocks on pixels in `[0, 1]`.
    fn encode(&self, pixels: Images) -> Result<Vec<HiddenStates>, fseb_data::Error> {
        let count = pixels.len_of(Axis(0));
        let images = Tensor::<4>::upload(&self.preprocessing.standardise(pixels), &self.device);
        let on_device = self.frozen.hidden_states(images).map_err(|error| fseb_data::Error::Other(error.into()))?;
        let states = to_host(on_device).map_err(|error| fseb_data::Error::Other(error.into()))?;
        let of_photos = states.axis_chunks_iter(Axis(0), states.nrows() / count);
        Ok(of_photos
            .map(|tokens| HiddenStates { sequences: vec![tokens.to_owned()], other_inputs: Vec::new() })
            .collect())
    }
}

impl PhotoJob<'_> {
    /// Fits a head on the frozen `features`, and then fine-tunes the transformer with it.
    pub(super) fn fine_tune(
        &self,
        config: VisionTransformerConfig,
        weights: &Weights,
        features: &Features,
        trainer: &FoldTrainer,
    ) -> Result<Option<FineTuned>> {
        let Self { store, labels, settings, .. } = *self;
        // The user's epochs, rate and strength are for the stage after this one.
        let frozen_heads = train_heads("frozen-head", features, labels, &settings.recipe.method_only(), trainer)?;
        let (frozen, blocks) = config.split(weights, TRAINED_BLOCKS, trainer.device).map_err(Error::other)?;
        let device = trainer.device.clone().without_autodiff();
        let states = Arc::new(PhotoStates { frozen, preprocessing: store.preprocessing.clone(), device });

        let examples = |rows: &Arc<[usize]>, augment: Augment| {
            let states = states.clone();
            Examples::of_rows(rows, labels, move |rows, seed| {
                states.encode(augment.apply(store.pixels(rows.iter().copied())?, seed)?)
            })
        };
        let data = |split: &Split| {
            let (states, store, pool) = (states.clone(), store.clone(), split.training.clone());
            Ok(FoldData {
                training: examples(&split.training, Augment::new(shift_of(&store.preprocessing), false)),
                held_out: examples(&split.held_out, Augment::default()),
                contexts: Some(sampler_from_fn(move |count, seed| {
                    Ok(states.encode(context_pictures(&store, count, &pool, seed)?)?)
                })),
            })
        };
        let (mean, std) = features.standardisation();
        let job = FineTuning {
            blocks,
            standardisation: Standardisation::Photos { mean, std },
            frozen_heads: &frozen_heads,
            labels,
            settings: &settings.recipe,
            batch_size: store.preprocessing.batch_size().clamp(2, 16),
            learning_rate: 2e-5,
            data: &data,
        };
        job.run(trainer)
    }
}
