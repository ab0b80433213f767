//! Training a whole network on photos: from scratch, or from pretrained weights.

use std::sync::Arc;

use fseb_data::{Augment, Rows, Transform};
use fseb_error::Result;
use fseb_folds::{
    Examples, FoldData, FoldEnsemble, FoldTrainer, NetworkLearner, Recipe, RecipeSettings, Start, sampler_from_fn,
};
use fseb_models::ImageModel;
use fseb_predict::EnsembleSpec;
use fseb_prepare::{Labels, Split};
use rand::seq::IndexedRandom;

use super::contexts::{context_pictures, shift_of};
use super::store::PhotoStore;

pub(super) struct WholeNetworkJob<'a> {
    pub store: &'a Arc<PhotoStore>,
    pub labels: &'a Labels,
    pub spec: EnsembleSpec,
    /// The initial network is also the prior.
    pub start: Start<'a>,
    /// Whether its weights were pretrained.
    pub is_fine_tuned: bool,
}

impl WholeNetworkJob<'_> {
    pub(super) fn train(self, settings: &RecipeSettings, trainer: &FoldTrainer) -> Result<FoldEnsemble<ImageModel>> {
        let recipe = self.recipe(settings, trainer.plan.rows_per_network());
        let Recipe { method, steps, batch_size, .. } = recipe;
        trainer.log.note(format!("{method} for up to {steps} steps of {batch_size} photos; the best weights are kept"));

        let Self { store, labels, spec, start, .. } = self;
        let examples = |rows: &Arc<[usize]>, augment: Augment| {
            Examples::of_rows(rows, labels, move |rows, seed| {
                let pixels = store.pixels(rows.iter().copied())?;
                Ok(store.preprocessing.standardise(augment.apply(pixels, seed)?))
            })
        };
        let shift = shift_of(&store.preprocessing);
        let data = |split: &Split| {
            let store = store.clone();
            let pool = split.training.clone();
            let known = trainer.succession.map(|succession| succession.known_among(&pool));
            let contexts = sampler_from_fn(move |count, seed| {
                // A successor is held to its predecessor on known photos too.
                let near = known.iter().flat_map(|known| known.sample(&mut seed.stream("known"), count / 2));
                let near = Augment::new(shift, false).apply(store.pixels(near.copied())?, seed)?;
                let pictures = context_pictures(&store, count - near.row_count(), &pool, seed)?.chain_rows(near)?;
                Ok(store.preprocessing.standardise(pictures))
            });
            Ok(FoldData {
                training: examples(&split.training, Augment::new(shift, false)),
                held_out: examples(&split.held_out, Augment::default()),
                contexts: Some(contexts),
            })
        };
        let job = NetworkLearner {
            key: "network",
            spec,
            task: labels.task.clone(),
            recipe,
            rounds: start.rounds(settings.repeats, trainer.plan),
            finishes_every_other_round: false,
            is_small: false,
            start,
            data: Box::new(data),
        };
        job.train("training", trainer)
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
            training_weight: 0.0,
            sigma: 1e-3,
            pause_steps: (steps_per_epoch / 2).max(5),
            patience: 4.0,
            averages_weights: false,
            clips_gradients: true,
        };
        let fine_tuning =
            Recipe { steps: (6 * steps_per_epoch).max(30), learning_rate: 2e-4, sigma: 1e-4, ..from_scratch };
        let recipe = if self.is_fine_tuned { fine_tuning } else { from_scratch };
        let recipe = if let Start::Predecessors(_) = self.start { recipe.continuing() } else { recipe };
        recipe.overruled_by(settings, rows)
    }
}
