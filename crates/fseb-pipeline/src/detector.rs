//! The out-of-distribution detector: an ensemble of small networks that tell context points from the data.
//!
//! On noisy data many ordinary inputs are as ambiguous as can be, so entropy alone cannot tell "odd" from "hard".

use std::sync::Arc;

use fseb_context::Sampler;
use fseb_data::{Batch, Rows};
use fseb_decide::{AnyTask, Target};
use fseb_error::Result;
use fseb_folds::{Examples, FoldData, FoldEnsemble, FoldTrainer, NetworkLearner, Recipe, RecipeSettings, Start};
use fseb_inputs::Encoding;
use fseb_models::{Activation, Mlp, MlpConfig, NetworkSpec};
use fseb_predict::{EnsembleSpec, Purpose};
use fseb_prepare::Split;
use fseb_train::Method;
use ndarray::Array2;

type InputsOfRows<'a> = dyn Fn(&[usize]) -> Result<Array2<f32>, fseb_data::Error> + Sync + 'a;
type SamplerOfRows<'a> = dyn Fn(&[usize]) -> Box<dyn Sampler<Array2<f32>>> + Sync + 'a;

/// What a detector learns from.
pub(crate) struct DetectorJob<'a> {
    pub encoding: Encoding,
    /// The number of inputs of each example.
    pub width: usize,
    pub learning_rate: f64,
    /// This gives the inputs of some rows of the data.
    pub familiar: &'a InputsOfRows<'a>,
    /// This gives a sampler of context points, which may draw on those rows and no others.
    pub unfamiliar: &'a SamplerOfRows<'a>,
}

impl DetectorJob<'_> {
    pub(crate) fn train(&self, settings: &RecipeSettings, trainer: &FoldTrainer) -> Result<FoldEnsemble<Mlp>> {
        let task = AnyTask::detection();
        let width = self.width;
        let network = MlpConfig::new(width, task.outputs()).with_hidden([64, 64]).with_activation(Activation::Elu);
        let data = |split: &Split| {
            // Context points are examples here, and the detector has no function-space prior.
            let [training, held_out] = [&split.training, &split.held_out].map(|rows| self.examples(rows));
            Ok(FoldData { training, held_out, contexts: None })
        };
        let job = NetworkLearner {
            key: "detector",
            spec: EnsembleSpec::single("detector", Purpose::Detector, self.encoding, NetworkSpec::Mlp(network)),
            task,
            recipe: self.recipe(settings, trainer.plan.rows_per_network()),
            rounds: 1,
            finishes_every_other_round: false,
            is_small: true,
            start: Start::Random,
            data: Box::new(data),
        };
        job.train("learning what is unfamiliar", trainer)
    }

    fn recipe(&self, settings: &RecipeSettings, rows: usize) -> Recipe {
        let recipe = Recipe {
            method: Method::PsMap,
            steps: (800.0 * (rows as f64 / 1000.0).sqrt().clamp(1.0, 8.0)) as usize,
            batch_size: 128,
            learning_rate: self.learning_rate,
            weight_decay: 0.01,
            tau_theta: 0.0,
            strength: 0.0,
            context_points: 1,
            training_weight: 0.0,
            sigma: 0.0,
            pause_steps: 50,
            patience: 4.0,
            averages_weights: false,
            clips_gradients: self.encoding == Encoding::Features,
        };
        // The user's settings are for the predictor, but a limit on the epochs shortens the detector's training too.
        let allowed_steps = recipe.overruled_by(settings, 2 * rows).steps;
        Recipe { steps: recipe.steps.min(allowed_steps), ..recipe }
    }

    /// The examples are these rows as class 0, and then as many context points as class 1.
    fn examples(&self, rows: &Arc<[usize]>) -> Examples<'_, Array2<f32>> {
        let familiar_rows = rows.clone();
        let sampler = (self.unfamiliar)(rows);
        let read = move |indices: &[usize], seed| {
            let familiar: Vec<_> = indices.iter().filter_map(|&index| familiar_rows.get(index).copied()).collect();
            let unfamiliar = sampler.sample(indices.len() - familiar.len(), seed);
            let unfamiliar = unfamiliar.map_err(|error| fseb_data::Error::Other(error.into()))?;
            let inputs = (self.familiar)(&familiar)?.chain_rows(unfamiliar.into_points())?;
            let targets = (0..indices.len()).map(|index| Target::Class(usize::from(index >= familiar.len()))).collect();
            Ok(Batch { inputs, targets })
        };
        Examples { rows: rows.repeat(2).into(), read: Box::new(read) }
    }
}
