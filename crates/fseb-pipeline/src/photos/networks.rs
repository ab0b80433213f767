//! The networks that are trained on photos: a head or a whole network, and a detector on its features.

use std::sync::Arc;

use fseb_data::{Images, Rows};
use fseb_decide::{InputRecord, Uncalibrated};
use fseb_error::Result;
use fseb_folds::{FoldEnsemble, FoldResults, FoldTrainer, Start, Succession};
use fseb_models::{Architecture, ImageModel, Mlp, NetworkSpec, Weights};
use fseb_predict::{ENCODER_PREFIX, EncoderSpec, EnsembleSpec, Inputs, photo_novelty};
use fseb_prepare::Labels;

use super::backbone::{Backbone, EncodedPhotos};
use super::settings::PhotoSettings;
use super::starting_point::{Origin, StartingPoint};
use super::store::PhotoStore;
use super::whole_network::WholeNetworkJob;
use crate::config::Config;
use crate::frozen::heads::{merge_heads, save_heads_of_folds, train_heads};
use crate::frozen::training_neighbours::TrainingNeighbours;
use crate::input_kind::SavedNetworks;
use fseb_pretrained::{PretrainedKind, PretrainedNetwork};

pub(crate) struct PhotoEnsembles {
    predictor: Predictor,
    /// The features that the heads and the detector see.
    encoded: Arc<EncodedPhotos>,
    pub(super) detector: Option<FoldEnsemble<Mlp>>,
    pub(super) neighbours: TrainingNeighbours,
    /// Whether the distance to the neighbours counts toward the uncertainty. It does only for a frozen backbone, since a
    /// network that was trained on its photos draws them together.
    measures_distance: bool,
}

enum Predictor {
    /// Linear heads on a frozen backbone. Their mean is saved as one.
    Heads(FoldEnsemble<Mlp>),
    Whole(FoldEnsemble<ImageModel>),
}

/// What training on photos starts from.
pub(super) struct PhotoJob<'a> {
    pub store: &'a Arc<PhotoStore>,
    pub labels: &'a Labels,
    pub start: &'a StartingPoint,
    pub settings: &'a PhotoSettings,
    /// The features that the pretrained network finds, if there is one.
    pub frozen: Option<&'a Arc<EncodedPhotos>>,
    /// The head on those features, if it was trained together with the backbone.
    pub tuned_head: Option<&'a FoldEnsemble<Mlp>>,
}

impl PhotoJob<'_> {
    pub(super) fn train(&self, trainer: &FoldTrainer) -> Result<PhotoEnsembles> {
        let recipe = &self.settings.recipe;
        let mut ensembles = match (&self.start.origin, self.frozen) {
            (&Origin::Scratch(architecture), _) => self.train_whole_network(architecture, None, trainer)?,
            (Origin::Pretrained(network), Some(frozen)) => self.train_on_backbone(network, frozen, trainer)?,
            (Origin::Pretrained(_), None) => unreachable!("the pipeline embeds the photos before it trains"),
        };
        if recipe.method.has_contexts() {
            ensembles.detector = Some(ensembles.encoded.features.train_detector(recipe, trainer)?);
        }
        Ok(ensembles)
    }

    /// Trains heads on a pretrained backbone, and then the whole network if it is to be fine-tuned.
    fn train_on_backbone(
        &self,
        network: &PretrainedNetwork,
        frozen: &Arc<EncodedPhotos>,
        trainer: &FoldTrainer,
    ) -> Result<PhotoEnsembles> {
        let features = &frozen.features;
        let recipe = self.settings.recipe;
        if let (PretrainedKind::ResNet(depth), false) = (network.kind, self.settings.has_frozen_backbone()) {
            // Fine-tuning starts with a trained head. A random one would send large gradients through the pretrained
            // features, and wreck them. The user's settings are for the stage after it.
            let heads = train_heads("head", features, self.labels, &recipe.method_only(), trainer)?;
            let mut weights = network.weights.clone();
            weights.insert_all("fc.", merge_heads(&heads.ensemble, &heads.results.task, features)?);
            return self.train_whole_network(Architecture::ResNet(depth), Some(&weights), trainer);
        }
        let measures_distance = recipe.method.has_contexts();
        let neighbours = if measures_distance {
            features.neighbours_and_means(self.labels, trainer)?
        } else {
            features.neighbours(trainer)
        };
        let heads = match self.tuned_head {
            Some(head) => head.clone(),
            None => train_heads("head", features, self.labels, &recipe, trainer)?,
        };
        Ok(PhotoEnsembles {
            predictor: Predictor::Heads(heads),
            encoded: frozen.clone(),
            detector: None,
            neighbours,
            measures_distance,
        })
    }

    fn train_whole_network(
        &self,
        architecture: Architecture,
        initial_weights: Option<&Weights>,
        trainer: &FoldTrainer,
    ) -> Result<PhotoEnsembles> {
        let task = &self.labels.task;
        let mut spec = self.start.predictor_spec(architecture, task);
        let mut start = initial_weights.map_or(Start::Random, Start::Shared);
        let members;
        if let Some(Succession { old, .. }) = trainer.succession
            && let NetworkSpec::Image(network) = &old.predictor().network
        {
            spec.network = NetworkSpec::Image(network.clone().with_outputs(task.outputs()));
            members = old.members(old.predictor(), task)?;
            start = Start::Predecessors(&members);
        }
        let is_fine_tuned =
            initial_weights.is_some() || trainer.succession.is_some_and(|found| Config::of(found.old).fine_tune);
        let job = WholeNetworkJob { store: self.store, labels: self.labels, spec, start, is_fine_tuned };
        let whole = job.train(&self.settings.recipe, trainer)?;
        let backbone = Backbone::convolutional(whole.ensemble.members[0][0].clone(), self.start);
        let encoded = backbone.encode_store(self.store, self.settings.recipe.method, "trained", trainer)?;
        Ok(PhotoEnsembles {
            predictor: Predictor::Whole(whole),
            neighbours: encoded.features.neighbours(trainer),
            measures_distance: false,
            encoded: encoded.into(),
            detector: None,
        })
    }
}

impl PhotoEnsembles {
    pub(super) fn predictor_results(&self) -> &FoldResults {
        match &self.predictor {
            Predictor::Heads(heads) => &heads.results,
            Predictor::Whole(whole) => &whole.results,
        }
    }

    /// Collects what the model needs. Its networks take the backbone's features as they are.
    pub(super) fn save(&self, start: &StartingPoint, record: InputRecord) -> Result<SavedNetworks> {
        let features = &self.encoded.features;
        let mut saved = SavedNetworks::new(Inputs::Photos(start.preprocessing.clone()), record);
        saved.pretrained = start.pretrained().map(|network| network.source.clone());
        match (&self.predictor, start.pretrained()) {
            (Predictor::Whole(whole), _) => saved.add(&whole.ensemble)?,
            (Predictor::Heads(heads), Some(network)) => {
                let head = merge_heads(&heads.ensemble, &heads.results.task, features)?;
                save_on_backbone(&mut saved, head, heads, network, start);
                save_heads_of_folds(&mut saved, &heads.ensemble, features)?;
            }
            (Predictor::Heads(_), None) => unreachable!("heads are trained on a pretrained backbone"),
        }
        if let Some(FoldEnsemble { ensemble, .. }) = &self.detector {
            for (member, draws) in ensemble.members.iter().enumerate() {
                saved
                    .weights
                    .insert_all(&ensemble.spec.prefix(member, 0), features.unstandardised_detector(&draws[0])?);
            }
            saved.ensembles.push(ensemble.spec.clone());
        }
        self.neighbours.neighbours.add_weights_to(&mut saved.weights)?;
        Ok(saved)
    }

    fn measured_neighbours(&self) -> Option<&TrainingNeighbours> {
        self.measures_distance.then_some(&self.neighbours)
    }

    /// The distance of each of these held-out rows from the training rows, if the model measures that.
    pub(super) fn distances(&self, rows: &[usize]) -> Result<Option<Vec<f64>>> {
        let Some(neighbours) = self.measured_neighbours() else { return Ok(None) };
        let features = &self.encoded.features;
        neighbours
            .distances_in_place_of(rows, features.unstandardise(features.labelled.take_rows(rows)?).view())
            .map(Some)
    }

    /// Predicts pixels that were made from these held-out rows, each with the folds that held its row out.
    pub(super) fn predict_in_place_of(&self, rows: &[usize], pixels: Images) -> Result<Uncalibrated> {
        let EncodedPhotos { backbone, features } = &*self.encoded;
        let raw = backbone.encode_in_batches(&pixels)?;
        let distances =
            self.measured_neighbours().map(|known| known.distances_in_place_of(rows, raw.view())).transpose()?;
        let standardised = features.standardise(raw);
        let distributions = match &self.predictor {
            Predictor::Heads(heads) => heads.predict_in_place_of(rows, &standardised)?,
            Predictor::Whole(whole) => whole.predict_in_place_of(rows, &backbone.preprocessing.standardise(pixels))?,
        };
        let novelty = match &self.detector {
            Some(detector) => {
                Some(photo_novelty(&detector.predict_in_place_of(rows, &features.for_detector(standardised))?))
            }
            None => None,
        };
        Ok(Uncalibrated { novelty, distances, ..Uncalibrated::new(distributions) })
    }
}

/// Saves one linear head with its frozen backbone. A ResNet takes it as its last layer.
fn save_on_backbone(
    saved: &mut SavedNetworks,
    head: Weights,
    heads: &FoldEnsemble<Mlp>,
    backbone: &PretrainedNetwork,
    start: &StartingPoint,
) {
    let spec = match backbone.kind {
        PretrainedKind::ResNet(depth) => {
            let spec = start.predictor_spec(Architecture::ResNet(depth), &heads.results.task);
            saved.weights.insert_all(&spec.prefix(0, 0), backbone.weights.clone());
            saved.weights.insert_all(&(spec.prefix(0, 0) + "fc."), head);
            spec
        }
        PretrainedKind::Transformer(config) => {
            let spec = EnsembleSpec { draws: 1, temperatures: vec![1.0], ..heads.ensemble.spec.clone() };
            saved.encoder = Some(EncoderSpec::Photos(config));
            saved.weights.insert_all(ENCODER_PREFIX, backbone.weights.clone());
            saved.weights.insert_all(&(spec.prefix(0, 0) + "head."), head);
            spec
        }
    };
    saved.ensembles.push(spec);
}
