//! The features of every photo under one network, and the small networks that are trained on them.

use std::sync::Arc;

use burn::tensor::Device;
use fseb_context::{Mixture, Pool, Sampler, ShuffledColumns};
use fseb_data::{Batch, Images, Rows, Seed};
use fseb_models::{ImageModel, Mlp, MlpConfig, Weights};
use fseb_objectives::{Network, to_host};
use ndarray::{Array1, Array2, Axis, Ix2, s};

use super::album::Album;
use super::contexts::junk;
use crate::model::manifest::Role;
use crate::photos::features;
use crate::train::detector;
use crate::train::member::{Examples, Lesson, Recipe};
use crate::train::plan::{Plan, Split};
use crate::train::session::Session;
use crate::train::team::{self, Brief, Team};
use crate::{Error, Result};

/// The batches of photos whose features make one checkpoint.
const BLOCK: usize = 16;
/// The noise and blank pictures that are made.
const JUNK: usize = 96;

pub(super) struct Embedding {
    /// Of the labelled photos, standardised.
    photos: Array2<f32>,
    /// Of context points, if the method has any.
    contexts: Arc<Array2<f32>>,
    /// So many of those, the first, were not made from the photos.
    foreign: usize,
    /// Halfway from the photos to those. Were the photos at the origin, they would share no direction for a detector
    /// to learn.
    midpoint: Array1<f32>,
    mean: Array1<f32>,
    /// One for all features, since scaling a nearly dead one would magnify its noise.
    std: f32,
}

impl Embedding {
    /// `name` is that of its checkpoints.
    pub(super) fn new(session: &Session, album: &Album, plan: &Plan, network: &ImageModel, name: &str) -> Result<Self> {
        let (rows, batch, width) = (album.targets.len(), album.setup.batch(), network.head().weight.dims()[0]);
        // The photos and the unrelated ones, then junk, and then scrambled photos.
        let made = |count| if session.config.method.has_contexts() { count } else { 0 };
        let counts = [album.paths.len(), made(JUNK), made(plan.trained().len().clamp(72, 288))];
        let batches = |(kind, count): (usize, usize)| {
            (0..count).step_by(batch).map(move |start| (kind, start..count.min(start + batch)))
        };
        let (all, mut found) =
            (Vec::from_iter(counts.into_iter().enumerate().flat_map(batches)), Array2::zeros((0, width)));
        let embed = |index: usize| -> Result<_> {
            session.progress("embedding photos", index as f64 / all.len() as f64)?;
            let pixels = match (&all[index], session.seed.fork("contexts", index)) {
                ((0, rows), _) => album.pixels(rows.clone())?,
                ((1, rows), seed) => junk(rows.len(), album.setup.side as usize, seed),
                ((_, rows), seed) => album.scrambled(rows.len(), plan.trained(), seed)?,
            };
            Ok(to_host(features(network, &album.setup.standardise(pixels))?)?)
        };
        for block in Vec::from_iter(0..all.len()).chunks(BLOCK) {
            let name = format!("{name}-{}", block[0]);
            let parse = |bytes: &[u8]| {
                let saved = Weights::from_safetensors(bytes)?
                    .get("features")
                    .and_then(|saved| saved.into_owned().into_dimensionality().ok());
                saved.ok_or_else(|| Error::Unfit("it holds no features".into()))
            };
            let start = found.nrows();
            if let Some(saved) = session.load(&name, parse)? {
                found = found.chain_rows(saved)?;
                continue;
            }
            found = block.iter().try_fold(found, |found, &index| Ok::<_, Error>(found.chain_rows(embed(index)?)?))?;
            session.store.save(&name, || {
                let mut saved = Weights::default();
                saved.insert("features", found.slice(s![start.., ..]).into_owned().into_dyn());
                Ok(saved.to_safetensors()?)
            })?;
        }

        let mean = plan.trained().iter().fold(Array1::zeros(width), |sum, &row| sum + found.row(row))
            / plan.trained().len() as f32;
        found -= &mean;
        let squares: f64 = plan.trained().iter().map(|&row| f64::from(found.row(row).pow2().sum())).sum();
        let std = (squares / (plan.trained().len() * width) as f64).sqrt().max(1e-6) as f32;
        found /= std;
        let contexts = Arc::new(found.slice(s![rows.., ..]).to_owned());
        let foreign = counts[0] + counts[1] - rows;
        let midpoint = contexts.slice(s![..foreign, ..]).sum_axis(Axis(0)) / (2 * foreign.max(1)) as f32;
        Ok(Self { photos: found.slice_move(s![..rows, ..]), contexts, foreign, midpoint, mean, std })
    }

    /// The standardised features of more pictures, which are standardised too.
    pub(super) fn of(&self, network: &ImageModel, images: &Images) -> Result<Array2<f32>> {
        Ok((to_host(features(network, images)?)? - &self.mean) / self.std)
    }

    /// Context photos; and the features of these rows shuffled, which look like a photo of no class in particular.
    fn sampler(&self, rows: &[usize]) -> Result<Box<dyn Sampler<Array2<f32>>>> {
        let some = Vec::from_iter(rows.iter().copied().step_by(rows.len() / 4000 + 1));
        let mixture = || {
            let shuffled = Mixture::of(1.0, ShuffledColumns::new(self.photos.take_rows(&some)?)?)?;
            if self.contexts.is_empty() {
                Ok(shuffled)
            } else {
                shuffled.and(1.0, Pool::shared(self.contexts.clone())?)
            }
        };
        Ok(Box::new(mixture().map_err(fseb_objectives::Error::from)?))
    }

    /// They get only the foreign pictures. To tell a few photos from their own scrambles or shuffled features, they
    /// would learn the photos by heart, and then find every new one as strange as noise.
    pub(super) fn detectors(&self, session: &Session, plan: &Plan) -> Result<Team<Mlp>> {
        let pool = Pool::new(self.for_detectors(self.contexts.slice(s![..self.foreign, ..]).to_owned()));
        let pool = pool.map_err(fseb_objectives::Error::from)?;
        let familiar = |rows: &[usize]| Ok(self.for_detectors(self.photos.take_rows(rows)?));
        // Features outnumber photos, and large steps would leave weights that no photo has checked.
        detector::train(session, plan, (self.mean.len(), 2e-4), &familiar, &|_| Ok(Box::new(pool.clone())))
    }

    /// Standardised features, moved to where detectors see them.
    pub(super) fn for_detectors(&self, features: Array2<f32>) -> Array2<f32> {
        features - &self.midpoint
    }

    /// Linear heads.
    pub(super) fn heads(&self, session: &Session, album: &Album, plan: &Plan) -> Result<Team<Mlp>> {
        let (config, rows) = (&session.config, plan.training_rows());
        let recipe = Recipe {
            method: config.method,
            steps: (20 * rows / 128).max(400),
            batch_size: 128,
            learning_rate: 0.003,
            weight_decay: 0.0,
            tau_theta: 30.0,
            strength: 0.1,
            context_points: 32,
            sigma: 0.003,
            pause_steps: 50,
            keep_last: false,
        };
        // Before fine-tuning, the user's settings are for that.
        let (recipe, rounds) =
            if config.fine_tune { (recipe, 1) } else { (recipe.overruled(config, rows), config.ensemble.unwrap_or(1)) };
        let examples = |rows: Arc<[usize]>| Examples {
            count: rows.len(),
            read: Box::new(move |wanted, _| {
                let rows = Vec::from_iter(wanted.iter().map(|&index| rows[index]));
                Ok(Batch { inputs: self.photos.take_rows(&rows)?, targets: album.targets.take_rows(&rows)? })
            }),
        };
        let lesson = |network, Split { train, held }: &Split| {
            let parts = held.iter().map(|&row| plan.parts[row]).collect();
            Ok(Lesson {
                network,
                training: examples(train.clone()),
                held_out: examples(held.clone()),
                parts,
                contexts: self.sampler(train)?,
            })
        };
        let network = |seed: Seed, device: &Device| {
            // From zero: with fewer photos than features, random weights would never be trained away.
            let head = MlpConfig::new(self.mean.len(), album.task.outputs()).with_hidden([]).init(seed, device)?;
            let mut zeros = Weights::default();
            Weights::of(&head)?.iter().for_each(|(name, values)| zeros.insert(name, &values * 0.0));
            Ok(zeros.load_into(head)?)
        };
        let brief = Brief {
            name: "head",
            role: Role::Plain,
            task: &album.task,
            recipe,
            rounds,
            small: true,
            network: &network,
            lesson: &lesson,
        };
        Ok(team::train(session, plan, "training the head", &[brief])?.remove(0))
    }

    /// The weights of a detector that takes features as they are.
    pub(super) fn saved_detector(&self, detector: &Mlp) -> Result<Weights> {
        self.unstandardised(detector, "hidden.0", &(&self.midpoint * self.std + &self.mean))
    }

    /// The weights of a network whose first `layer` saw features about `origin`, changed to take them as they are.
    fn unstandardised(&self, network: &Mlp, layer: &str, origin: &Array1<f32>) -> Result<Weights> {
        let (mut weights, [weight, bias]) =
            (Weights::of(network)?, ["weight", "bias"].map(|part| format!("{layer}.{part}")));
        let matrix = weights
            .get(&weight)
            .and_then(|matrix| matrix.into_dimensionality::<Ix2>().ok())
            .map(|matrix| &matrix / self.std);
        let (matrix, shift) =
            matrix.zip(weights.get(&bias)).ok_or_else(|| fseb_models::Error::MissingTensor(weight.clone()))?;
        weights.insert(bias, &shift - &(&matrix * origin).sum_axis(Axis(1)));
        weights.insert(weight, matrix.into_dyn());
        Ok(weights)
    }

    /// The mean of some heads, each at its temperature, as the `fc` of a ResNet. Their logits are averaged, so that
    /// the result is still one network.
    pub(super) fn merged(&self, heads: &Team<Mlp>) -> Result<Weights> {
        let (mut merged, committee) = (Weights::default(), &heads.committee);
        for (draws, temperature) in committee.members.iter().zip(&committee.roster.temperatures) {
            let share = 1.0 / (temperature * (committee.members.len() * draws.len()) as f64) as f32;
            for head in draws {
                for (name, values) in self.unstandardised(head, "head", &self.mean)?.under("head.").iter() {
                    let (name, part) = (format!("fc.{name}"), &values * share);
                    merged.insert(&name, merged.get(&name).map_or(part.clone(), |sum| part + sum));
                }
            }
        }
        Ok(merged)
    }
}
