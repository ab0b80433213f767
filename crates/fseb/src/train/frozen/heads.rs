//! Linear heads on frozen features.

use fseb_data::Rows;
use fseb_models::{Mlp, MlpConfig, NetworkSpec, Weights};
use ndarray::{Array1, Array2};

use super::features::Features;
use crate::ensemble::{Encoding, Ensemble, EnsembleSpec, Purpose};
use crate::error::Result;
use crate::train::folds::data::{Examples, FoldData};
use crate::train::folds::fold_ensemble::FoldEnsemble;
use crate::train::folds::trainer::{EnsembleJob, FoldTrainer};
use crate::train::labels::Labels;
use crate::train::recipe::{Recipe, RecipeSettings};
use crate::train::splits::Split;

/// Trains a linear head on each split.
pub(in crate::train) fn train_heads(
    features: &Features,
    labels: &Labels,
    settings: &RecipeSettings,
    trainer: &FoldTrainer,
) -> Result<FoldEnsemble<Mlp>> {
    let rows = trainer.plan.rows_per_network();
    let recipe = Recipe {
        method: settings.method,
        steps: (20 * rows / 128).max(400),
        batch_size: 128,
        learning_rate: 0.003,
        weight_decay: 0.0,
        tau_theta: 30.0,
        strength: 0.1,
        context_points: 32,
        sigma: 0.003,
        pause_steps: 50,
        patience: 4.0,
        averages_weights: false,
        clips_gradients: true,
    };
    let outputs = labels.task.outputs();
    let network = MlpConfig::new(features.width(), outputs).with_hidden([]);
    // With fewer examples than features, random weights would never be trained away, so heads start from zero.
    let mut zeros = Weights::default();
    zeros.insert("head.weight", Array2::zeros((outputs, features.width())).into_dyn());
    zeros.insert("head.bias", Array1::zeros(outputs).into_dyn());

    let inputs_of = |rows: &[usize], _| features.labelled.take_rows(rows);
    let data = |split: &Split| {
        Ok(FoldData {
            training: Examples::of_rows(&split.training, labels, inputs_of),
            held_out: Examples::of_rows(&split.held_out, labels, inputs_of),
            contexts: features.context_sampler(&split.training)?,
        })
    };
    let job = EnsembleJob {
        key: "head",
        spec: EnsembleSpec::single("plain", Purpose::Predictor, Encoding::Features, NetworkSpec::Mlp(network)),
        task: labels.task.clone(),
        recipe: recipe.overruled_by(settings, rows),
        rounds: settings.repeats,
        finishes_every_other_round: false,
        is_small: true,
        initial_weights: Some(&zeros),
        data: Box::new(data),
    };
    trainer.train("training the head", job)
}

/// Averages the logits of some heads, each at its temperature, into the `weight` and `bias` of one linear layer. That
/// layer takes the encoder's features as they are.
pub(in crate::train) fn merge_heads(heads: &Ensemble<Mlp>, features: &Features) -> Result<Weights> {
    let mut merged = Weights::default();
    for (draws, temperature) in heads.members.iter().zip(&heads.spec.temperatures) {
        let networks = heads.members.len() * draws.len();
        let share = 1.0 / (temperature * networks as f64) as f32;
        for head in draws {
            for (name, values) in features.unstandardised_head(head)?.iter() {
                let mut sum = &values * share;
                if let Some(so_far) = merged.get(name) {
                    sum += &so_far;
                }
                merged.insert(name, sum);
            }
        }
    }
    Ok(merged)
}
