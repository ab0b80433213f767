//! The networks for rows whose key, such as a patient, training did not have. They are trained with whole keys held out.

use fseb_error::Result;
use fseb_folds::{FoldEnsemble, FoldResults, FoldTrainer, Succession};
use fseb_models::Mlp;
use fseb_predict::Purpose;
use fseb_prepare::{Key, LabelledTable, Labels, SplitPlan, Subjects, count_groups};

use super::forecasts::{ForecastJob, TableForecasts};
use super::predictor::PredictorJob;

/// The key is dropped unless the networks' own held-out loss on new keys is at least this many times that on known ones.
const LEAST_RATIO: f64 = 1.2;
/// A quarter of this many groups is enough to calibrate on, which spares the time of a cross-validation.
const MANY_GROUPS: usize = 2000;

pub(super) struct NewKeyNetworks {
    pub key: Key,
    pub plan: SplitPlan,
    pub predictor: FoldEnsemble<Mlp>,
    pub forecasts: Option<TableForecasts>,
}

/// Whether the rows whose keys were held out `by_key` have clearly higher losses than the `usual` ones of the trainer's plan.
pub(super) fn are_harder(
    of_new: &FoldResults,
    by_key: &SplitPlan,
    usual: &FoldResults,
    labels: &Labels,
    trainer: &FoldTrainer,
) -> Result<bool> {
    let mean_loss =
        |results: &FoldResults, plan| results.losses(labels, plan).map(|losses| losses.mean().unwrap_or_default());
    // Both losses are on a scale on which a guess has about 1, and a loss of 0.01 is no harm.
    Ok(mean_loss(of_new, by_key)? >= LEAST_RATIO * mean_loss(usual, trainer.plan)? + 0.01)
}

impl NewKeyNetworks {
    /// There are none unless the probe found a key, and the `usual` networks, which `job` trained, profit from it.
    pub(super) fn train(
        labelled: &LabelledTable,
        job: PredictorJob,
        usual: &FoldEnsemble<Mlp>,
        trainer: &FoldTrainer,
    ) -> Result<Option<Self>> {
        let Some(key) = &labelled.dependence.key else { return Ok(None) };
        let mut plan = trainer.plan.regrouped(key.groups(&labelled.columns, &trainer.plan.groups), trainer.seed)?;
        let mut rounds = job.settings.recipe.repeats;
        if plan.is_cross_validated() && count_groups(&plan.groups) >= MANY_GROUPS {
            plan = plan.holding_out_one_in(4, trainer.seed)?;
            rounds *= 2;
        }
        let (succession, inherited) = trainer.succession.and_then(|old| old.of_new_keys(&plan, trainer.seed)).unzip();
        let plan = inherited.unwrap_or(plan);
        let rounds = succession.as_ref().map_or(rounds, |old| Succession::rounds(old.spec.temperatures.len(), &plan));
        let by_key = FoldTrainer { succession: succession.as_ref(), ..trainer.on_plan(&plan) };
        let job = PredictorJob { rounds, remembers: false, ..job };
        let mut predictor = job.train("new-keys", "training for new groups", &by_key)?;

        if !are_harder(&predictor.results, &plan, &usual.results, job.labels, trainer)? {
            return Ok(None);
        }
        predictor.ensemble.spec.purpose = Purpose::NewKeys;
        predictor.ensemble.spec.name = "new_keys".into();
        predictor.results.name = "new_keys".into();

        let forecasts = ForecastJob { labelled, job, predictor: &predictor, subjects: Subjects::New, key: "new-keys" };
        let forecasts = forecasts.run(&by_key)?;
        Ok(Some(Self { key: key.clone(), plan, predictor, forecasts }))
    }
}
