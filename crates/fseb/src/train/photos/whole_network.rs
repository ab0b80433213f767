//! Training a whole network on photos: from scratch, or from pretrained weights.

use std::sync::Arc;

use fseb_data::{Augment, Transform};
use fseb_models::{ImageModel, Weights};

use super::contexts::context_pictures;
use super::store::PhotoStore;
use crate::ensemble::EnsembleSpec;
use crate::error::Result;
use crate::train::folds::data::{Examples, FoldData, sampler_from_fn};
use crate::train::folds::fold_ensemble::FoldEnsemble;
use crate::train::folds::trainer::{EnsembleJob, FoldTrainer};
use crate::train::labels::Labels;
use crate::train::recipe::{Recipe, RecipeSettings};
use crate::train::splits::Split;

pub(super) struct WholeNetworkJob<'a> {
    pub store: &'a Arc<PhotoStore>,
    pub labels: &'a Labels,
    pub spec: EnsembleSpec,
    /// The weights to fine-tune, which are also the prior. Without them, the prior is the random initial network.
    pub initial_weights: Option<&'a Weights>,
}

impl WholeNetworkJob<'_> {
    pub(super) fn train(self, settings: &RecipeSettings, trainer: &FoldTrainer) -> Result<FoldEnsemble<ImageModel>> {
        let recipe = self.recipe(settings, trainer.plan.rows_per_network());
        let Recipe { method, steps, batch_size, .. } = recipe;
        trainer.log.note(format!("{method} for up to {steps} steps of {batch_size} photos; the best weights are kept"));

        let Self { store, labels, spec, initial_weights } = self;
        let examples = |rows: &Arc<[usize]>, augment: Augment| {
            Examples::of_rows(rows, labels, move |rows, seed| {
                let pixels = store.pixels(rows.iter().copied())?;
                Ok(store.preprocessing.standardise(augment.apply(pixels, seed)?))
            })
        };
        // Photos are shifted but not mirrored, since left and right may be what tells the classes apart.
        let shift = (store.preprocessing.side / 16) as u16;
        let data = |split: &Split| {
            let store = store.clone();
            let pool = split.training.clone();
            let contexts = sampler_from_fn(move |count, seed| {
                Ok(store.preprocessing.standardise(context_pictures(&store, count, &pool, seed)?))
            });
            Ok(FoldData {
                training: examples(&split.training, Augment::new(shift, false)),
                held_out: examples(&split.held_out, Augment::default()),
                contexts,
            })
        };
        let job = EnsembleJob {
            key: "network",
            spec,
            task: labels.task.clone(),
            recipe,
            rounds: settings.repeats,
            finishes_every_other_round: false,
            is_small: false,
            initial_weights,
            data: Box::new(data),
        };
        trainer.train("training", job)
    }

    fn recipe(&self, settings: &RecipeSettings, rows: usize) -> Recipe {
        let preprocessing = &self.store.preprocessing;
        let batch_size = if preprocessing.side > 64 || rows < 2000 { 32 } else { 128 };
        let batch_size = batch_size.min(4 * preprocessing.batch_size());
        let steps_per_epoch = rows / batch_size;
        let from_scratch = Recipe {
            method: settings.method,
            steps: (30 * steps_per_epoch).max(400),
            batch_size,
            learning_rate: 3e-3,
            weight_decay: 0.05,
            tau_theta: 0.0,
            strength: 0.05,
            context_points: (batch_size / 4).max(4),
            sigma: 1e-3,
            pause_steps: (steps_per_epoch / 2).max(5),
            patience: 4.0,
            averages_weights: false,
            clips_gradients: true,
        };
        let fine_tuning =
            Recipe { steps: (6 * steps_per_epoch).max(30), learning_rate: 2e-4, sigma: 1e-4, ..from_scratch };
        let recipe = if self.initial_weights.is_some() { fine_tuning } else { from_scratch };
        recipe.overruled_by(settings, rows)
    }
}
