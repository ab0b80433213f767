//! Training a whole network on photos: from scratch, or from pretrained weights.

use std::sync::Arc;

use burn::tensor::Device;
use fseb_data::{Augment, Batch, Seed, Transform};
use fseb_models::{ImageModel, Weights};

use super::album::Album;
use crate::Result;
use crate::model::manifest::Role;
use crate::train::member::{Drawn, Examples, Lesson, Recipe};
use crate::train::plan::{Plan, Split};
use crate::train::session::Session;
use crate::train::team::{self, Brief, Team};

/// With `start`, the prior is that network. Without, it is the random one that training starts from.
pub(super) fn train(
    session: &Session,
    album: &Arc<Album>,
    plan: &Plan,
    start: Option<&Weights>,
) -> Result<Team<ImageModel>> {
    let (config, setup, rows) = (&session.config, &album.setup, plan.training_rows());
    let (epochs, fewest, learning_rate, sigma) =
        if start.is_some() { (6, 30, 2e-4, 1e-4) } else { (30, 400, 3e-3, 1e-3) };
    let batch_size = if setup.side > 64 || rows < 2000 { 32 } else { 128 }.min(4 * setup.batch());
    let recipe = Recipe {
        method: config.method,
        steps: (epochs * (rows / batch_size)).max(fewest),
        batch_size,
        learning_rate,
        weight_decay: 0.05,
        tau_theta: 0.0,
        strength: 0.05,
        context_points: (batch_size / 4).max(4),
        sigma,
        pause_steps: (rows / batch_size / 2).max(5),
        keep_last: false,
    };
    let recipe = recipe.overruled(config, rows);
    session.note(format!(
        "{} for up to {} steps of {batch_size} photos; the best weights are kept",
        recipe.method, recipe.steps
    ));

    // No mirror images: left and right may be what tells the classes apart.
    let examples = |rows: Arc<[usize]>, augment: Augment| Examples {
        count: rows.len(),
        read: Box::new(move |wanted, seed| {
            let rows = wanted.iter().map(|&index| rows[index]);
            let inputs = setup.standardise(augment.apply(album.pixels(rows.clone())?, seed)?);
            Ok(Batch { inputs, targets: rows.map(|row| album.targets[row]).collect() })
        }),
    };
    let lesson = |network, Split { train, held }: &Split| {
        let (album, pool) = (album.clone(), train.clone());
        Ok(Lesson {
            network,
            training: examples(train.clone(), Augment::new((setup.side / 16) as u16, false)),
            held_out: examples(held.clone(), Augment::default()),
            parts: held.iter().map(|&row| plan.parts[row]).collect(),
            contexts: Box::new(Drawn(move |count, seed| {
                Ok(album.setup.standardise(album.contexts(count, &pool, seed)?))
            })),
        })
    };
    let network = |seed: Seed, device: &Device| {
        let network = setup.network(album.task.outputs(), seed, device)?;
        Ok(if let Some(weights) = start { weights.load_into(network)? } else { network })
    };
    let rounds = config.ensemble.unwrap_or(1);
    let brief = Brief {
        name: "network",
        role: Role::Plain,
        task: &album.task,
        recipe,
        rounds,
        small: false,
        network: &network,
        lesson: &lesson,
    };
    Ok(team::train(session, plan, "training", &[brief])?.remove(0))
}
