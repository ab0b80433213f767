//! Training on folders of photos.

mod album;
mod contexts;
mod embedding;
#[cfg(feature = "hub")]
mod hub;
mod pretrained;
mod whole;

use std::path::Path;
use std::sync::Arc;

use fseb_data::Rows;
use fseb_models::{ImageModel, Mlp, Weights};
use ndarray::Array2;
use sha2::Digest;

use album::{Album, Files};
use embedding::Embedding;
pub use pretrained::Pretrained;

use super::member::Recipe;
use super::plan::Plan;
use super::report::{self, Examples};
use super::session::Session;
use super::settle::{Evidence, Reaction, Settled};
use super::stopping::Record;
use super::team::Team;
use crate::error::At;
use crate::model::manifest::{Inputs, Role, Roster};
use crate::photos::novelty;
use crate::{Model, Result};

/// The most photos that are corrupted for the report.
const TRIED: usize = 24;

enum Predictors {
    /// On a frozen backbone, and its weights with their mean as its head.
    Heads(Team<Mlp>, Weights),
    Whole(Team<ImageModel>),
}

struct Trained {
    predictors: Predictors,
    /// The network whose features the heads and detectors see.
    backbone: ImageModel,
    embedding: Embedding,
    detectors: Option<Team<Mlp>>,
}

pub(super) fn train(session: &mut Session, root: &Path) -> Result<Model> {
    let files = Files::list(session, root)?;
    let (setup, pretrained) = pretrained::choose(session)?;
    let album = Arc::new(Album::decode(session, files, setup, root)?);
    let plan = album.plan(session, pretrained.is_some() && !session.config.fine_tune)?;
    let first_weights = pretrained.as_ref().map(Weights::to_safetensors).transpose()?;
    if let Some(model) = session.begin(album.digest.clone().chain_update(first_weights.unwrap_or_default()))? {
        return Ok(model);
    }

    let trained = Trained::new(session, &album, &plan, pretrained)?;
    let (pooled, records) = match &trained.predictors {
        Predictors::Heads(team, _) => (team.held_out(&plan)?, &team.records[..]),
        Predictors::Whole(team) => (team.held_out(&plan)?, &team.records[..]),
    };
    let novelty = trained.detectors.as_ref().map(|team| team.held_out(&plan)).transpose()?.as_ref().map(novelty);
    let evidence =
        Evidence { rows: plan.held.to_vec(), teams: vec![pooled], novelty, flags: vec![None; plan.held.len()] };
    let settled = Settled::new(&album.task, &plan, &album.targets, &evidence)?;
    let (saved, recipe) = trained.saved()?;
    let recipes =
        serde_json::json!({ "plain": recipe, "detector": trained.detectors.as_ref().map(|team| team.recipe) });
    let model = settled.model(session, Inputs::Photos(album.setup.clone()), saved, recipes)?;

    let thumbnail = |row: usize| {
        let path = &album.paths[row];
        Ok((fseb_data::photo::read(path, 112).at(path)?, path.strip_prefix(root).unwrap_or(path).display().to_string()))
    };
    let title =
        format!("the classes of {}", std::path::absolute(root).at(root)?.file_name().unwrap_or_default().display());
    let curves: [(Role, &[Record]); 1] = [(Role::Plain, records)];
    let page = report::page(
        &title,
        &model,
        &settled,
        &curves,
        &trained.reactions(session, &album, &settled)?,
        Examples::Photos(&thumbnail),
    )?;
    session.end(model.with_report(page))
}

impl Trained {
    fn new(session: &Session, album: &Arc<Album>, plan: &Plan, pretrained: Option<Weights>) -> Result<Self> {
        let (method, device) = (session.config.method, session.device.clone().without_autodiff());
        if method.has_contexts() {
            let unrelated = if album.unrelated().is_empty() {
                String::new()
            } else {
                format!(", and {} unrelated photos", album.unrelated().len())
            };
            let of_head = if pretrained.is_some() { "shuffled features, " } else { "" };
            session.note(format!(
                "{method}, with scrambled photos, {of_head}noise and blanks as context points{unrelated}"
            ));
        }
        let mut start = None;
        if let Some(mut weights) = pretrained {
            let backbone = album.setup.network(album.task.outputs(), session.seed, &device)?;
            weights.insert_all("fc.", Weights::of(&backbone)?.under("fc."));
            let backbone = weights.load_into(backbone)?;
            let embedding = Embedding::new(session, album, plan, &backbone, "frozen")?;
            let heads = embedding.heads(session, album, plan)?;
            weights.insert_all("", embedding.merged(&heads)?);
            if !session.config.fine_tune {
                return Self::with_detectors(session, plan, Predictors::Heads(heads, weights), backbone, embedding);
            }
            // A random head would send large gradients through the pretrained features, and wreck them.
            start = Some(weights);
        }
        let team = whole::train(session, album, plan, start.as_ref())?;
        let backbone = team.committee.members[0][0].clone();
        let embedding = Embedding::new(session, album, plan, &backbone, "trained")?;
        Self::with_detectors(session, plan, Predictors::Whole(team), backbone, embedding)
    }

    fn with_detectors(
        session: &Session,
        plan: &Plan,
        predictors: Predictors,
        backbone: ImageModel,
        embedding: Embedding,
    ) -> Result<Self> {
        let detectors = session.config.method.has_contexts().then(|| embedding.detectors(session, plan)).transpose()?;
        Ok(Self { predictors, backbone, embedding, detectors })
    }

    /// The committees and their weights, and the predictors' recipe.
    fn saved(&self) -> Result<((Vec<Roster>, Weights), Recipe)> {
        let mut weights = Weights::default();
        let (roster, recipe) = match &self.predictors {
            Predictors::Heads(team, merged) => {
                let roster = Roster { role: Role::Plain, share: 1.0, draws: 1, temperatures: vec![1.0] };
                weights.insert_all(&roster.prefix(0, 0), merged.clone());
                (roster, team.recipe)
            }
            Predictors::Whole(team) => {
                team.committee.add_weights_to(&mut weights)?;
                (team.committee.roster.clone(), team.recipe)
            }
        };
        let mut rosters = vec![roster];
        if let Some(Team { committee, .. }) = &self.detectors {
            for (member, draws) in committee.members.iter().enumerate() {
                weights.insert_all(&committee.roster.prefix(member, 0), self.embedding.saved_detector(&draws[0])?);
            }
            rosters.push(committee.roster.clone());
        }
        Ok(((rosters, weights), recipe))
    }

    fn reactions(&self, session: &Session, album: &Album, settled: &Settled) -> Result<Vec<Reaction>> {
        let (held, batch) = (&settled.plan.held, album.setup.batch());
        let rows = Vec::from_iter(held.iter().copied().step_by(held.len().div_ceil(TRIED)));
        let corruptions = contexts::corruptions(&album.pixels(rows.iter().copied())?, session.seed.fork("report", 0))?;
        let mut reactions = Vec::new();
        for (name, pixels) in corruptions {
            session.progress("trying corrupted photos", reactions.len() as f64 / 4.0)?;
            let (images, mut features) = (album.setup.standardise(pixels), None::<Array2<f32>>);
            for images in images.axis_chunks_iter(ndarray::Axis(0), batch) {
                let more = self.embedding.of(&self.backbone, &images.to_owned())?;
                features = Some(if let Some(known) = features { known.chain_rows(more)? } else { more });
            }
            let features = features.unwrap_or_default();
            let pooled = match &self.predictors {
                Predictors::Heads(team, _) => team.in_place_of(&rows, &features)?,
                Predictors::Whole(team) => team.in_place_of(&rows, &images)?,
            };
            let novelty = self
                .detectors
                .as_ref()
                .map(|team| team.in_place_of(&rows, &self.embedding.for_detectors(features)))
                .transpose()?
                .as_ref()
                .map(novelty);
            reactions.push(settled.reaction(
                name,
                &Evidence { rows: rows.clone(), teams: vec![pooled], novelty, flags: vec![None; rows.len()] },
            )?);
        }
        Ok(reactions)
    }
}
