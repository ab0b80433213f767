//! Linear heads on frozen features.

use fseb_data::Rows;
use fseb_decide::AnyTask;
use fseb_error::Result;
use fseb_folds::{
    Examples, FoldData, FoldEnsemble, FoldTrainer, NetworkLearner, Predecessor, Recipe, RecipeSettings, Start,
};
use fseb_inputs::Encoding;
use fseb_models::{Mlp, MlpConfig, NetworkSpec, Weights};
use fseb_predict::{Ensemble, EnsembleSpec, Purpose};
use fseb_prepare::{Labels, Split};
use ndarray::{Array1, Array2};

use super::features::Features;
use crate::input_kind::SavedNetworks;

/// Trains a linear head on each split. `key` names the checkpoints.
pub(crate) fn train_heads(
    key: &str,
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
        training_weight: 0.0,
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

    let old = trainer.succession.map(|succession| old_heads(succession.old, &labels.task, features)).transpose()?;
    let start = old.as_deref().map_or(Start::Shared(&zeros), Start::Predecessors);
    let recipe = if old.is_some() { recipe.continuing() } else { recipe };

    let inputs_of = |rows: &[usize], _| features.labelled.take_rows(rows);
    let data = |split: &Split| {
        let contexts = match trainer.succession {
            Some(succession) => features.with_known_rows(&succession.known_among(&split.training))?,
            None => features.context_sampler(&split.training)?,
        };
        Ok(FoldData {
            training: Examples::of_rows(&split.training, labels, inputs_of),
            held_out: Examples::of_rows(&split.held_out, labels, inputs_of),
            contexts: Some(contexts),
        })
    };
    let job = NetworkLearner {
        key,
        spec: EnsembleSpec::single("plain", Purpose::Predictor, Encoding::Features, NetworkSpec::Mlp(network)),
        task: labels.task.clone(),
        recipe: recipe.overruled_by(settings, rows),
        rounds: start.rounds(settings.repeats, trainer.plan),
        finishes_every_other_round: false,
        is_small: true,
        start,
        data: Box::new(data),
    };
    job.train("training the head", trainer)
}

/// The heads of an older model, for these standardised features. One that did not keep those of its folds has only their mean.
fn old_heads(old: &Predecessor, task: &AnyTask, features: &Features) -> Result<Vec<Weights>> {
    let spec = old.manifest.ensemble_for(Purpose::Folds).unwrap_or(old.predictor());
    let head_of = |weights: Weights| weights.under(if weights.get("fc.weight").is_some() { "fc." } else { "head." });
    old.members(spec, task)?.into_iter().map(|weights| features.standardised_head(&head_of(weights))).collect()
}

/// Saves the head of each fold, for a later training to go on from. Their mean has seen every example.
pub(crate) fn save_heads_of_folds(saved: &mut SavedNetworks, heads: &Ensemble<Mlp>, features: &Features) -> Result<()> {
    let spec = EnsembleSpec { name: "folds".into(), purpose: Purpose::Folds, draws: 1, ..heads.spec.clone() };
    for (member, draws) in heads.members.iter().enumerate() {
        saved.weights.insert_all(&(spec.prefix(member, 0) + "head."), features.unstandardised_head(&draws[0])?);
    }
    saved.ensembles.push(spec);
    Ok(())
}

/// Averages the logits of some heads, each at its temperature, into the `weight` and `bias` of one linear layer. That
/// layer takes the encoder's features as they are.
pub(crate) fn merge_heads(heads: &Ensemble<Mlp>, task: &AnyTask, features: &Features) -> Result<Weights> {
    // A temperature divides only the distance of the logits from the prior's mean.
    let centre = task
        .prior_mean()
        .map_or(Array1::zeros(task.outputs()), |mean| mean.iter().map(|&logit| logit as f32).collect());
    let mut merged = Weights::default();
    for (draws, temperature) in heads.members.iter().zip(&heads.spec.temperatures) {
        let networks = heads.members.len() * draws.len();
        let share = 1.0 / (temperature * networks as f64) as f32;
        for head in draws {
            for (name, values) in features.unstandardised_head(head)?.iter() {
                let mut sum = &values * share;
                if name == "bias" {
                    sum.scaled_add((networks as f32).recip() - share, &centre);
                }
                if let Some(so_far) = merged.get(name) {
                    sum += &so_far;
                }
                merged.insert(name, sum);
            }
        }
    }
    Ok(merged)
}
