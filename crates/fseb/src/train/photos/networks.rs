//! The networks that are trained on photos: a head or a whole network, and a detector on its features.

use std::sync::Arc;

use fseb_data::Images;
use fseb_models::{ImageModel, Mlp, Weights};

use super::backbone::Backbone;
use super::settings::PhotoSettings;
use super::starting_point::StartingPoint;
use super::store::PhotoStore;
use super::whole_network::WholeNetworkJob;
use crate::calibration::{FailedChecks, Uncalibrated};
use crate::ensemble::{EnsembleSpec, FromSpec};
use crate::error::Result;
use crate::inputs::photo::networks::photo_novelty;
use crate::train::calibration_fit::OutOfFold;
use crate::train::folds::fold_ensemble::{FoldEnsemble, FoldResults};
use crate::train::folds::trainer::FoldTrainer;
use crate::train::frozen::features::Features;
use crate::train::frozen::heads::{merge_heads, train_heads};
use crate::train::labels::Labels;

pub(in crate::train) struct PhotoEnsembles {
    predictor: Predictor,
    /// The network whose features the heads and the detector see.
    backbone: Backbone,
    features: Features,
    pub(super) detector: Option<FoldEnsemble<Mlp>>,
}

enum Predictor {
    /// Linear heads on a frozen backbone. They are saved as one network: the backbone with their mean as its head.
    Heads {
        heads: FoldEnsemble<Mlp>,
        spec: EnsembleSpec,
        merged: Weights,
    },
    Whole(FoldEnsemble<ImageModel>),
}

/// What training on photos starts from.
pub(super) struct PhotoJob<'a> {
    pub store: &'a Arc<PhotoStore>,
    pub labels: &'a Labels,
    pub start: &'a StartingPoint,
    pub settings: &'a PhotoSettings,
}

impl PhotoJob<'_> {
    pub(super) fn train(&self, trainer: &FoldTrainer) -> Result<PhotoEnsembles> {
        let mut ensembles = match &self.start.pretrained {
            None => self.train_whole_network(None, trainer)?,
            Some(pretrained) => self.train_on_backbone(&pretrained.weights, trainer)?,
        };
        if self.settings.recipe.method.has_contexts() {
            ensembles.detector = Some(ensembles.features.train_detector(&self.settings.recipe, trainer)?);
        }
        Ok(ensembles)
    }

    /// Trains heads on a pretrained backbone, and then the whole network if it is to be fine-tuned.
    fn train_on_backbone(&self, pretrained: &Weights, trainer: &FoldTrainer) -> Result<PhotoEnsembles> {
        let spec = self.start.predictor_spec(&self.labels.task);
        let network = ImageModel::from_spec(&spec.network, trainer.seed, &trainer.device.clone().without_autodiff())?;
        let mut weights = pretrained.clone();
        // The pretrained head is for other classes, and no head is needed to compute features.
        weights.insert_all("fc.", Weights::of(&network)?.under("fc."));
        let backbone = self.backbone(weights.load_into(network)?);
        let features = backbone.encode_store(self.store, self.settings.recipe.method, "frozen", trainer)?;

        // The user's settings are for the last stage of training.
        let is_last_stage = self.settings.has_frozen_backbone();
        let settings = if is_last_stage { self.settings.recipe } else { self.settings.recipe.method_only() };
        let heads = train_heads(&features, self.labels, &settings, trainer)?;
        weights.insert_all("fc.", merge_heads(&heads.ensemble, &features)?);
        if is_last_stage {
            let predictor = Predictor::Heads { heads, spec, merged: weights };
            return Ok(PhotoEnsembles { predictor, backbone, features, detector: None });
        }
        // Fine-tuning starts with the trained head. A random one would send large gradients through the pretrained
        // features, and wreck them.
        drop(backbone);
        self.train_whole_network(Some(&weights), trainer)
    }

    fn train_whole_network(&self, initial_weights: Option<&Weights>, trainer: &FoldTrainer) -> Result<PhotoEnsembles> {
        let spec = self.start.predictor_spec(&self.labels.task);
        let job = WholeNetworkJob { store: self.store, labels: self.labels, spec, initial_weights };
        let whole = job.train(&self.settings.recipe, trainer)?;
        let backbone = self.backbone(whole.ensemble.members[0][0].clone());
        let features = backbone.encode_store(self.store, self.settings.recipe.method, "trained", trainer)?;
        Ok(PhotoEnsembles { predictor: Predictor::Whole(whole), backbone, features, detector: None })
    }

    fn backbone(&self, network: ImageModel) -> Backbone {
        Backbone { network, preprocessing: self.start.preprocessing.clone() }
    }
}

impl PhotoEnsembles {
    pub(super) fn predictor_results(&self) -> &FoldResults {
        match &self.predictor {
            Predictor::Heads { heads, .. } => &heads.results,
            Predictor::Whole(whole) => &whole.results,
        }
    }

    /// Adds the tensors of the saved model to `weights`, and describes its ensembles.
    pub(super) fn save_to(&self, weights: &mut Weights) -> Result<Vec<EnsembleSpec>> {
        let mut specs = Vec::new();
        match &self.predictor {
            Predictor::Heads { spec, merged, .. } => {
                weights.insert_all(&spec.prefix(0, 0), merged.clone());
                specs.push(spec.clone());
            }
            Predictor::Whole(whole) => {
                whole.ensemble.add_weights_to(weights)?;
                specs.push(whole.ensemble.spec.clone());
            }
        }
        if let Some(FoldEnsemble { ensemble, .. }) = &self.detector {
            for (member, draws) in ensemble.members.iter().enumerate() {
                weights.insert_all(&ensemble.spec.prefix(member, 0), self.features.unstandardised_detector(&draws[0])?);
            }
            specs.push(ensemble.spec.clone());
        }
        Ok(specs)
    }

    /// Predicts pixels that were made from these held-out rows, each with the folds that held its row out.
    pub(super) fn predict_in_place_of(&self, rows: &[usize], pixels: Images) -> Result<OutOfFold> {
        let features = self.features.standardise(self.backbone.encode_in_batches(&pixels)?);
        let distributions = match &self.predictor {
            Predictor::Heads { heads, .. } => heads.predict_in_place_of(rows, &features)?,
            Predictor::Whole(whole) => {
                whole.predict_in_place_of(rows, &self.backbone.preprocessing.standardise(pixels))?
            }
        };
        let novelty = match &self.detector {
            Some(detector) => {
                Some(photo_novelty(&detector.predict_in_place_of(rows, &self.features.for_detector(features))?))
            }
            None => None,
        };
        let failed_checks = vec![FailedChecks::default(); rows.len()];
        Ok(OutOfFold { rows: rows.to_vec(), outputs: Uncalibrated { distributions, novelty, failed_checks } })
    }
}
