//! The networks for a table, and how they are chosen.

use std::sync::Arc;

use burn::tensor::Device;
use fseb_data::{Batch, Seed};
use fseb_metrics::Detection;
use fseb_models::{Activation, Mlp, MlpConfig};

use super::contexts::{Compact, Disturbance};
use crate::Method;
use crate::model::manifest::Role;
use crate::tables::schema::Coding;
use crate::task::{Task, novelty};
use crate::train::detector;
use crate::train::member::{Examples, Lesson, Recipe};
use crate::train::plan::{Plan, Split};
use crate::train::session::Session;
use crate::train::team::{self, Brief, Team};
use crate::{Error, Result};

/// The most inputs of a network.
const MAX_INPUTS: usize = 50_000;
/// The most rows that are disturbed to try the detectors, and for the report.
pub(super) const TRIED: usize = 1000;

pub(super) struct Teams {
    pub predictors: Vec<Team<Mlp>>,
    pub detectors: Option<Team<Mlp>>,
    /// How many predictors of a team hold each row out.
    pub rounds: usize,
}

/// The settings that are checked before any work is done.
pub(super) struct Choices {
    linear: bool,
    contexts: Option<Vec<Disturbance>>,
}

impl Choices {
    pub(super) fn of(session: &Session) -> Result<Self> {
        let linear = match session.config.model.as_deref() {
            None | Some("mlp") => false,
            Some("linear") => true,
            Some(other) => {
                return Err(Error::Setting(format!("there is no model {other:?} for a table; choose mlp or linear")));
            }
        };
        let contexts = session.config.context.as_ref().map(|names| names.split(['+', ',']).map(str::parse).collect());
        Ok(Self { linear, contexts: contexts.transpose()? })
    }
}

/// The bins of a column: fewer for a short table, or a wide one.
pub(super) fn bins(rows: usize, columns: usize) -> usize {
    (rows / 32).min(1024 / columns.max(1)).clamp(4, 32)
}

pub(super) fn train(
    session: &Session,
    choices: Choices,
    table: &Arc<Compact>,
    plan: &Plan,
    (task, targets): (&Task, &[f32]),
) -> Result<Teams> {
    let (schema, config, rows) = (&table.schema, &session.config, plan.training_rows());
    if schema.width(Role::Binned) > MAX_INPUTS {
        let cause = format!("the columns make {} inputs, and the limit is {MAX_INPUTS}", schema.width(Role::Binned));
        return Err(Error::Unfit(format!("{cause}\n  help: leave out columns with many categories, with --ignore")));
    }
    let disturbable = schema.features.iter().any(|feature| !matches!(feature.coding, Coding::Moment { .. }));
    let method = if disturbable || !config.method.has_contexts() { config.method } else { Method::PsMap };
    let possible = if table.measures().is_empty() {
        vec![Disturbance::Shuffle, Disturbance::Box]
    } else {
        Disturbance::CONTEXTS.into()
    };
    let (mut ways, mut strength) = (choices.contexts.clone().unwrap_or(possible), 0.0);
    let familiar = |rows: &[usize]| Ok(schema.expand(table.rows(rows.iter().copied()).view(), Role::Detector));
    let contexts = |rows: &[usize]| Ok(table.sampler(&ways, rows, Role::Detector));
    let detectors = method
        .has_contexts()
        .then(|| detector::train(session, plan, (schema.width(Role::Detector), 0.01), &familiar, &contexts))
        .transpose()?;
    if let Some(detectors) = &detectors {
        (ways, strength) = choose_contexts(session, table, plan, detectors, (&ways, choices.contexts.is_some()))?;
    } else if method != config.method {
        session.note("no context points, as dates are never unfamiliar and there are no other columns");
    }

    let width = if rows < 5000 { 128 } else { 256 };
    let hidden = if choices.linear { Vec::new() } else { vec![width; 2] };
    let recipe = Recipe {
        method,
        steps: (2000.0 * (rows as f64 / 1500.0).sqrt().max(0.75) / 100.0) as usize * 100,
        batch_size: if rows < 5000 { 128 } else { 256 },
        learning_rate: 0.005,
        weight_decay: 0.05,
        tau_theta: 0.0,
        strength,
        context_points: 32,
        sigma: 0.01,
        pause_steps: 10,
        keep_last: !choices.linear,
    };
    let recipe = recipe.overruled(config, rows);
    let binned = !choices.linear && schema.width(Role::Binned) > schema.width(Role::Plain);
    let roles = if binned { &[Role::Plain, Role::Binned][..] } else { &[Role::Plain] };
    session.note(format!(
        "{method} on {}, for up to {} steps, as suits {rows} rows",
        if choices.linear { "linear models".into() } else { format!("networks of {} layers of {width}", hidden.len()) },
        recipe.steps
    ));

    let hidden = &hidden;
    let networks = Vec::from_iter(roles.iter().map(|&role| {
        let config = MlpConfig::new(schema.width(role), task.outputs())
            .with_hidden(hidden.clone())
            .with_activation(Activation::Elu);
        move |seed: Seed, device: &Device| Ok(config.init(seed, device)?)
    }));
    let ways = &ways;
    let lessons = Vec::from_iter(roles.iter().map(|&role| {
        let examples = move |rows: Arc<[usize]>| Examples {
            count: rows.len(),
            read: Box::new(move |wanted, _| {
                let rows = wanted.iter().map(|&index| rows[index]);
                Ok(Batch {
                    inputs: schema.expand(table.rows(rows.clone()).view(), role),
                    targets: rows.map(|row| targets[row]).collect(),
                })
            }),
        };
        move |network, Split { train, held }: &Split| {
            let (parts, contexts) =
                (held.iter().map(|&row| plan.parts[row]).collect(), table.sampler(ways, train, role));
            Ok(Lesson { network, training: examples(train.clone()), held_out: examples(held.clone()), parts, contexts })
        }
    }));
    let rounds = config.ensemble.unwrap_or(1)
        * match (plan.is_cross_validated(), task) {
            // The second round shows how much narrower the intervals of all folds together can be.
            (true, Task::Regress { .. }) => 2,
            // One split spares the time of five folds, which a table that is not large can spend on more seeds.
            (false, _) if rows <= 20_000 => 3,
            _ => 1,
        };
    let briefs = roles.iter().zip(&networks).zip(&lessons);
    let briefs = briefs.map(|((&role, network), lesson)| Brief {
        name: role.name(),
        role,
        task,
        recipe,
        rounds,
        small: true,
        network,
        lesson,
    });
    Ok(Teams { predictors: team::train(session, plan, "training", &Vec::from_iter(briefs))?, detectors, rounds })
}

/// The prior pulls toward "I don't know" on context points, which harms the fit where they look like data. So only
/// those are used that the detectors can tell apart, unless the user chose them.
fn choose_contexts(
    session: &Session,
    table: &Compact,
    plan: &Plan,
    detectors: &Team<Mlp>,
    (ways, given): (&[Disturbance], bool),
) -> Result<(Vec<Disturbance>, f64)> {
    let rows = Vec::from_iter(plan.held.iter().copied().step_by(plan.held.len() / TRIED + 1));
    let ordinary = novelty(&detectors.held_out(plan)?);
    let mut told = Vec::new();
    for &way in ways {
        let inputs =
            table.schema.expand(table.disturbed(&rows, &[way], &plan.held, session.seed).view(), Role::Detector);
        told.push((way, Detection::new(&ordinary, &novelty(&detectors.in_place_of(&rows, &inputs)?))?.auroc()));
    }
    let best = told.iter().map(|way| way.1).fold(0.0, f64::max);
    let (kept, dropped): (Vec<_>, Vec<_>) = told.into_iter().partition(|way| given || way.1 >= best.min(0.95));
    let apart = kept.iter().all(|way| way.1 >= 0.95);
    let strength = session.config.strength.unwrap_or(if apart { 0.02 } else { 0.005 });
    let names = |ways: &[(Disturbance, f64)]| Vec::from_iter(ways.iter().map(|way| way.0.to_string())).join("+");
    let why = if apart { "as they can be told from the data" } else { "as they overlap with the data" };
    let others = if dropped.is_empty() {
        String::new()
    } else {
        format!("; not {}, which looks too much like it", names(&dropped))
    };
    session.note(format!("contexts {} at strength {strength}, {why}{others}", names(&kept)));
    Ok((kept.into_iter().map(|way| way.0).collect(), strength))
}
