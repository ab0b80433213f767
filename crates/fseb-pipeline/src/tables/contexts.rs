//! Choosing the kinds of context points for a table, and the strength of the prior on them.
//!
//! The prior pulls toward "I don't know" on context points, which harms the fit where they look like data. So only those
//! kinds are used that the detector can tell from the data, unless the user chose them.

use std::sync::Arc;

use fseb_context::Sampler;
use fseb_data::Seed;
use fseb_decide::{AnyTask, novelty};
use fseb_error::Result;
use fseb_folds::{FoldEnsemble, FoldTrainer, sampler_from_fn};
use fseb_inputs::Encoding;
use fseb_message::{Message, message};
use fseb_metrics::Detection;
use fseb_models::Mlp;
use fseb_prepare::{Labels, SplitPlan};
use ndarray::Array2;

use super::compact::CompactTable;
use super::disturbance::Disturbance;
use super::rare_rows::RareRows;
use super::settings::TableSettings;

/// About this many rows at most are disturbed to try the detector, and for the report.
const MOST_DISTURBED: usize = 1000;
/// A kind of context is apart from the data if the detector finds it with at least this AUROC.
const APART: f64 = 0.95;

/// A context point that lies on the rows of a rare class is drawn again, up to this many times.
const MOST_REDRAWS: usize = 4;

pub(super) struct ContextChoice {
    pub ways: Vec<Disturbance>,
    pub strength: f64,
}

/// How well the detector finds one kind of context.
struct Trial {
    way: Disturbance,
    auroc: f64,
}

/// The kinds of context that the user chose, or else all that can change this table.
fn kinds_of_context(table: &CompactTable, settings: &TableSettings) -> Vec<Disturbance> {
    let mut ways = match &settings.contexts {
        Some(chosen) => chosen.clone(),
        None if table.number_columns().is_empty() => vec![Disturbance::Shuffle, Disturbance::Box],
        None => Disturbance::CONTEXTS.into(),
    };
    ways.extend(table.given.as_ref().map(|_| Disturbance::Given));
    ways
}

/// The same kinds, each as often as a sampler should draw it. The hardest to tell from the data are drawn most.
pub(super) fn candidate_contexts(table: &CompactTable, settings: &TableSettings) -> Vec<Disturbance> {
    let times = |way| if matches!(way, Disturbance::Shuffle | Disturbance::Given) { 3 } else { 1 };
    kinds_of_context(table, settings).into_iter().flat_map(|way| std::iter::repeat_n(way, times(way))).collect()
}

/// Makes the sampler of the predictor's context points, which disturbs its `training` rows in these `ways`.
pub(super) fn predictor_contexts(
    table: &Arc<CompactTable>,
    labels: &Labels,
    ways: &[Disturbance],
    training: &Arc<[usize]>,
    encoding: Encoding,
) -> Box<dyn Sampler<Array2<f32>>> {
    let rare_rows = RareRows::among(training, table, labels);
    let (table, ways, pool) = (table.clone(), ways.to_vec(), training.clone());
    sampler_from_fn(move |count, seed: Seed| {
        let mut cells = table.drawn(count, &ways, &pool, seed);
        for (index, mut row) in cells.outer_iter_mut().enumerate() {
            for attempt in 0..MOST_REDRAWS {
                if !rare_rows.surround(&table.schema, row.view()) {
                    break;
                }
                row.assign(&table.drawn(1, &ways, &pool, seed.fork("again", index * MOST_REDRAWS + attempt)).row(0));
            }
        }
        Ok(table.schema.expand(cells.view(), encoding))
    })
}

/// An even sample of the held-out rows.
pub(super) fn rows_to_disturb(plan: &SplitPlan) -> Vec<usize> {
    plan.held_out.iter().copied().step_by(plan.held_out.len() / MOST_DISTURBED + 1).collect()
}

pub(super) fn choose_contexts(
    table: &CompactTable,
    detector: &FoldEnsemble<Mlp>,
    task: &AnyTask,
    settings: &TableSettings,
    trainer: &FoldTrainer,
) -> Result<ContextChoice> {
    let held_out = &trainer.plan.held_out;
    let rows = rows_to_disturb(trainer.plan);
    let ordinary = novelty(&detector.results.out_of_fold(held_out)?);
    let mut trials = Vec::new();
    for way in kinds_of_context(table, settings) {
        let cells = table.disturbed(&rows, &[way], held_out, trainer.seed);
        let inputs = table.schema.expand(cells.view(), Encoding::Undated);
        let disturbed = novelty(&detector.predict_in_place_of(&rows, &inputs)?);
        trials.push(Trial { way, auroc: Detection::new(&ordinary, &disturbed)?.auroc() });
    }

    if let Some(Trial { auroc, .. }) = trials.iter().find(|trial| trial.way == Disturbance::Given && trial.auroc < 0.8)
    {
        let context = Message::setting("context");
        trainer.log.warn(message![
            "the rows of ",
            context,
            " look much like the data (AUROC {auroc:.2}), so the model will still answer many of them"
        ]);
    }

    // If no kind is apart from the data, the best one is kept.
    let required = trials.iter().map(|trial| trial.auroc).fold(0.0, f64::max).min(APART);
    let is_kept = |trial: &Trial| settings.contexts.is_some() || trial.auroc >= required;
    let (kept, dropped): (Vec<_>, Vec<_>) = trials.into_iter().partition(is_kept);
    let are_apart = kept.iter().all(|trial| trial.auroc >= APART);
    // A number often goes on rising at the edge of the data, where the prior would bend it back toward its mean.
    let usual = if matches!(task, AnyTask::Regress(_)) { 0.005 } else { 0.02 };
    let strength = settings.recipe.strength.unwrap_or(if are_apart { usual } else { usual / 4.0 });

    let why = if are_apart { "they can be told from the data" } else { "they overlap with the data" };
    let mut note = format!("contexts {} at strength {strength}, as {why}", names_of(&kept));
    if !dropped.is_empty() {
        note += &format!("; not {}, which looks too much like it", names_of(&dropped));
    }
    trainer.log.note(note);
    Ok(ContextChoice { ways: kept.iter().map(|trial| trial.way).collect(), strength })
}

fn names_of(trials: &[Trial]) -> String {
    let names: Vec<_> = trials.iter().map(|trial| trial.way.to_string()).collect();
    names.join("+")
}
