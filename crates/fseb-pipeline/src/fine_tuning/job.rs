//! The split and the recipe of a fine-tuning, and the choice between its result and the frozen model.

use fseb_error::{Error, Result};
use fseb_folds::{FoldData, FoldEnsemble, FoldResults, FoldTrainer, Recipe, RecipeSettings, SingleNetwork};
use fseb_message::{Message, counted, message, number};
use fseb_models::{Mlp, UpperBlocks, Weights};
use fseb_predict::{Ensemble, EnsembleSpec, FromSpec};
use fseb_prepare::{Labels, Split, SplitPlan};

use super::network::{HiddenStates, Standardisation, TunedNetwork};

/// The examples of a fold, as a fine-tuning reads them.
pub(crate) type StatesData<'a> = FoldData<'a, Vec<HiddenStates>>;

/// What a fine-tuning starts from.
pub(crate) struct FineTuning<'a> {
    pub blocks: UpperBlocks,
    pub standardisation: Standardisation,
    /// These were fitted on the frozen features, with the same split. A random head would send large gradients through the
    /// pretrained blocks, and wreck them.
    pub frozen_heads: &'a FoldEnsemble<Mlp>,
    pub labels: &'a Labels,
    pub settings: &'a RecipeSettings,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub data: &'a (dyn Fn(&Split) -> Result<StatesData<'a>> + Sync),
}

pub(crate) struct FineTuned {
    /// The weights of the upper blocks, under their names in the encoder.
    pub weights: Weights,
    /// Its one member takes the new features, standardised as the frozen ones were.
    pub head: FoldEnsemble<Mlp>,
}

/// Refuses the settings that would make several encoders, since a model has one.
pub(crate) fn check_single_encoder(settings: &RecipeSettings) -> Result<()> {
    let setting = match settings {
        _ if settings.method.is_variational() => Message::setting_with_value("method", settings.method.name()),
        _ if settings.repeats > 1 => Message::setting("ensemble"),
        _ => return Ok(()),
    };
    let fine_tune = Message::setting("fine_tune");
    Err(Error::Setting(message![fine_tune, " trains one transformer, so it does not go with ", setting]))
}

/// The plan for one encoder, which cannot be cross-validated. Small data gives up a fifth of its rows, and large data a tenth.
pub(crate) fn single_split(plan: &SplitPlan, trainer: &FoldTrainer) -> Result<SplitPlan> {
    if !plan.is_cross_validated() {
        return Ok(plan.clone());
    }
    plan.clone().holding_out_one_in((plan.groups.len() / 700).clamp(5, 10), trainer.seed)
}

impl FineTuning<'_> {
    /// Trains on the one split of the trainer's plan. There is no result if its held-out rows prefer the frozen heads.
    pub(crate) fn run(self, trainer: &FoldTrainer) -> Result<Option<FineTuned>> {
        let FoldTrainer { plan, log, device, .. } = trainer;
        let recipe = self.recipe(plan.rows_per_network());
        let Self { blocks, standardisation, frozen_heads: frozen, labels, data, .. } = self;
        let held_out = counted(plan.held_out.len(), "example");
        log.note(format!(
            "fine-tuning the encoder by {} for up to {} steps of {}, with {held_out} held out",
            recipe.method, recipe.steps, recipe.batch_size
        ));

        let spec = &frozen.ensemble.spec;
        let first_head = Weights::of(&frozen.ensemble.members[0][0]).map_err(Error::other)?;
        let network =
            TunedNetwork { blocks, standardisation, mlp: Mlp::with_weights(&spec.network, &first_head, device)? };
        let job = SingleNetwork { key: "fine-tuned", network, task: &labels.task, recipe, data };
        let (network, fold) = job.train("fine-tuning", trainer)?;

        let temperatures = Vec::from_iter(fold.history.iter().map(|history| history.temperature()));
        let spec = EnsembleSpec { temperatures, adds_disagreement: false, ..spec.clone() };
        let results = FoldResults {
            name: spec.name.clone(),
            recipe: serde_json::to_value(recipe)?,
            task: labels.task.clone(),
            adds_disagreement: false,
            rounds: 1,
            folds: vec![fold],
        };
        let mean_loss =
            |results: &FoldResults| results.losses(labels, plan).map(|losses| losses.mean().unwrap_or_default());
        let (of_tuned, of_frozen) = (mean_loss(&results)?, mean_loss(&frozen.results)?);
        let losses = format!("the held-out loss is {} with it, and {} without", number(of_tuned), number(of_frozen));
        if of_tuned >= of_frozen {
            log.warn(format!("the encoder stays frozen, as fine-tuning does not help: {losses}"));
            return Ok(None);
        }
        log.note(format!("the fine-tuned encoder is kept, and only those examples calibrate and score it: {losses}"));
        let ensemble = Ensemble { spec, members: vec![vec![network.mlp]] };
        let head = FoldEnsemble { ensemble, results, batch_size: frozen.batch_size };
        Ok(Some(FineTuned { weights: network.blocks.weights().map_err(Error::other)?, head }))
    }

    fn recipe(&self, rows: usize) -> Recipe {
        let steps = (3 * rows / self.batch_size).clamp(100, 10_000);
        // The penalty is a sum over the outputs, so many of them each get a weaker pull.
        let share = 2.0 / self.labels.task.outputs().max(2) as f64;
        let recipe = Recipe {
            method: self.settings.method,
            steps,
            batch_size: self.batch_size,
            learning_rate: self.learning_rate,
            weight_decay: 0.01,
            tau_theta: 0.0,
            strength: 0.015 * share.cbrt(),
            context_points: (self.batch_size / 4).max(2),
            training_weight: 0.05 * share,
            sigma: 0.0,
            pause_steps: 0,
            patience: 4.0,
            averages_weights: true,
            clips_gradients: true,
        };
        let recipe = recipe.overruled_by(self.settings, rows);
        Recipe { pause_steps: recipe.steps.div_ceil(6), ..recipe }
    }
}
