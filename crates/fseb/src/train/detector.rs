//! Small networks that tell context points from the data.
//!
//! On noisy data many ordinary inputs are as ambiguous as can be, so entropy alone cannot tell "odd" from "hard".

use burn::tensor::Device;
use fseb_context::Sampler;
use fseb_data::{Batch, Rows, Seed};
use fseb_models::{Activation, Mlp, MlpConfig};
use ndarray::Array2;

use super::member::{Drawn, Examples, Lesson, Recipe};
use super::plan::{Plan, Split};
use super::session::Session;
use super::team::{self, Brief, Team};
use crate::Method;
use crate::Result;
use crate::model::manifest::Role;
use crate::task::Task;

type Inputs = Array2<f32>;
type Contexts = Box<dyn Sampler<Inputs>>;

/// `familiar` gives the `width` inputs of some rows, and `contexts` a sampler that is made from some rows.
pub(super) fn train(
    session: &Session,
    plan: &Plan,
    (width, learning_rate): (usize, f64),
    familiar: &(dyn Fn(&[usize]) -> Result<Inputs, fseb_data::Error> + Sync),
    contexts: &(dyn Fn(&[usize]) -> Result<Contexts> + Sync),
) -> Result<Team<Mlp>> {
    // The rows, and then as many context points.
    let examples = |rows: &[usize]| -> Result<Examples<Inputs>> {
        let (rows, contexts) = (rows.to_vec(), contexts(rows)?);
        let count = 2 * rows.len();
        let read = move |wanted: &[usize], seed| {
            let real = Vec::from_iter(wanted.iter().filter_map(|&index| rows.get(index).copied()));
            let drawn = contexts
                .sample(wanted.len() - real.len(), seed)
                .map_err(|error| fseb_data::Error::Other(error.into()))?;
            let targets = (0..wanted.len()).map(|index| f32::from(index >= real.len())).collect();
            Ok(Batch { inputs: familiar(&real)?.chain_rows(drawn.into_points())?, targets })
        };
        Ok(Examples { count, read: Box::new(read) })
    };
    let lesson = |network, split: &Split| {
        let parts = split.held.iter().chain(&*split.held).map(|&row| plan.parts[row]).collect();
        let contexts = Box::new(Drawn(move |_, _| Ok(Inputs::zeros((0, width)))));
        Ok(Lesson { network, training: examples(&split.train)?, held_out: examples(&split.held)?, parts, contexts })
    };
    let network = |seed: Seed, device: &Device| {
        Ok(MlpConfig::new(width, 2).with_hidden([64, 64]).with_activation(Activation::Elu).init(seed, device)?)
    };
    let recipe = Recipe {
        method: Method::PsMap,
        steps: (800.0 * (plan.training_rows() as f64 / 1000.0).sqrt().clamp(1.0, 8.0)) as usize,
        batch_size: 128,
        learning_rate,
        weight_decay: 0.01,
        tau_theta: 0.0,
        strength: 0.0,
        context_points: 1,
        sigma: 0.0,
        pause_steps: 50,
        keep_last: false,
    };
    let steps = recipe.overruled(&session.config, 2 * plan.training_rows()).steps.min(recipe.steps);
    let (task, recipe) = (Task::detection(), Recipe { steps, ..recipe });
    let brief = Brief {
        name: "detector",
        role: Role::Detector,
        task: &task,
        recipe,
        rounds: 1,
        small: true,
        network: &network,
        lesson: &lesson,
    };
    Ok(team::train(session, plan, "learning what is unfamiliar", &[brief])?.remove(0))
}
