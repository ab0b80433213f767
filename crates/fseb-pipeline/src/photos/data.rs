//! Photos as a kind of input to the pipeline.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fseb_data::Seed;
use fseb_error::{At, Error, Result};
use fseb_folds::{FoldEnsemble, FoldTrainer};
use fseb_inputs::PhotoColumns;
use fseb_message::{Message, listed, message};
use fseb_models::Mlp;
use fseb_prepare::{Labels, Log, MAX_CLASSES, MIN_EXAMPLES, SplitPlan};
use fseb_pretrained::PretrainedNetwork;
use fseb_table::TableFile;
use sha2::{Digest, Sha256};

use super::backbone::{Backbone, EncodedPhotos};
use super::files::{LabelledPhoto, PhotoFile, Usage, list_from_folders, list_unrelated};
use super::labels::{class_labels, tag_labels};
use super::labels_table::list_from_table;
use super::networks::PhotoJob;
use super::settings::PhotoSettings;
use super::split::split_photos;
use super::starting_point::{Origin, StartingPoint};
use super::store::PhotoStore;
use super::trained::TrainedPhotos;
use crate::fine_tuning::job::{FineTuned, single_split};
use crate::frozen::near_copies::NearCopies;
use crate::input_kind::{EncodedData, LabelledData};

/// Two shots of one scene are usually at least this similar.
const NEAR_COPIES: NearCopies = NearCopies { thing: "photo", similarity: 0.8 };

pub(crate) struct PhotoData {
    root: PathBuf,
    settings: PhotoSettings,
    start: StartingPoint,
    store: Arc<PhotoStore>,
    labels: Labels,
    /// The columns of the table that labels the photos, if one does.
    columns: Option<PhotoColumns>,
    /// The features that a pretrained network finds, once they have been computed.
    frozen: Option<Arc<EncodedPhotos>>,
    /// There is one if a transformer has been fine-tuned. The weights and the features are then its new ones.
    tuned_head: Option<FoldEnsemble<Mlp>>,
}

impl PhotoData {
    /// Reads the class folders under `root`. The decoded photos are kept in a temporary file in `scratch`.
    pub(crate) fn from_folders(root: &Path, settings: PhotoSettings, scratch: &Path, log: &Log) -> Result<Self> {
        if settings.has_tags() {
            let cause =
                message!["a folder gives a photo one class, and not ", Message::setting_with_value("task", "tags")];
            return Err(Error::Setting(cause.with_help("train on a table with a column of paths and one of tags")));
        }
        Self::read(root, &list_from_folders(root, &settings, log)?, settings, scratch, log)
    }

    pub(crate) fn from_files(
        photos: &[LabelledPhoto],
        settings: PhotoSettings,
        scratch: &Path,
        log: &Log,
    ) -> Result<Self> {
        if settings.validation.is_some() {
            let validation = Message::setting("validation");
            return Err(Error::Setting(message![validation, " is only for photos in folders or in a table"]));
        }
        let mut files: Vec<_> = photos.iter().map(|photo| photo.clone().used_for(Usage::Training)).collect();
        files.sort_by(|a, b| a.class.cmp(&b.class));
        files.extend(list_unrelated(&settings)?);
        Self::read(Path::new("photos"), &files, settings, scratch, log)
    }

    /// Reads the photos that a table lists.
    pub(crate) fn from_table(
        file: &TableFile,
        columns: PhotoColumns,
        settings: PhotoSettings,
        scratch: &Path,
        log: &Log,
    ) -> Result<Self> {
        let files = list_from_table(file, &columns, &settings, log)?;
        Ok(Self { columns: Some(columns), ..Self::read(file.path(), &files, settings, scratch, log)? })
    }

    fn read(root: &Path, files: &[PhotoFile], settings: PhotoSettings, scratch: &Path, log: &Log) -> Result<Self> {
        let start = StartingPoint::new(&settings, log)?;
        let mut store = PhotoStore::decode(files, start.preprocessing.clone(), settings.has_tags(), scratch, log)?;
        check_counts(&store).at(root)?;

        let labels = if store.has_tags { tag_labels(&mut store, log)? } else { class_labels(&store, log) };
        let labels = settings.old.iter().fold(labels, |labels, old| old.adapt(labels, log));
        Ok(Self {
            root: root.into(),
            settings,
            start,
            store: Arc::new(store),
            labels,
            columns: None,
            frozen: None,
            tuned_head: None,
        })
    }

    fn job(&self) -> PhotoJob<'_> {
        let Self { settings, start, store, labels, .. } = self;
        PhotoJob { store, labels, start, settings, frozen: self.frozen.as_ref(), tuned_head: self.tuned_head.as_ref() }
    }

    /// `key` names the checkpoints.
    fn encode_with(&self, network: &PretrainedNetwork, key: &str, trainer: &FoldTrainer) -> Result<EncodedPhotos> {
        let backbone = Backbone::pretrained(network, &self.start, trainer.device.clone().without_autodiff())?;
        backbone.encode_store(&self.store, self.settings.recipe.method, key, trainer)
    }

    /// Fine-tunes a transformer on one split of the trainer's plan. If that helps, the photos are encoded again, and that split
    /// is returned.
    fn fine_tune(&mut self, frozen: &EncodedPhotos, trainer: &FoldTrainer) -> Result<Option<SplitPlan>> {
        let Some((config, network)) = self.start.transformer() else { return Ok(None) };
        let plan = single_split(trainer.plan, trainer)?;
        let trainer = &trainer.on_plan(&plan);
        let tuned = self.job().fine_tune(config, &network.weights, &frozen.features, trainer)?;
        let Some(FineTuned { weights, mut head }) = tuned else { return Ok(None) };

        let mut network = network.clone();
        network.weights.insert_all("", weights);
        let encoded = self.encode_with(&network, "tuned", trainer)?;
        for layer in head.ensemble.members.iter_mut().flatten() {
            *layer = encoded.features.adopt_head(layer, &frozen.features)?;
        }
        self.start.origin = Origin::Pretrained(network);
        self.frozen = Some(encoded.into());
        self.tuned_head = Some(head);
        Ok(Some(plan))
    }

    fn describe_context_points(&self, log: &Log) {
        let method = self.settings.recipe.method;
        let for_heads = if self.start.pretrained().is_some() { "mixed features, " } else { "" };
        let of_user = match self.store.unrelated_rows().len() {
            0 => {
                let context = Message::setting_with_value("context", "FOLDER");
                message!["; if you have photos that the model should not answer, add them with ", context]
            }
            count => message![", and {count} unrelated photos"],
        };
        log.note(message!["{method}, with scrambled photos, {for_heads}noise and blanks as context points", of_user]);
    }
}

/// Checks that there are enough photos and classes, and not too many classes.
fn check_counts(store: &PhotoStore) -> Result<(), String> {
    let classes = store.classes.len();
    let photos = store.validation_start;
    if classes == 1 && store.has_tags {
        Err("every photo has the same tags, so there is nothing to learn".into())
    } else if classes == 1 {
        Err(format!("there is only the class {}; a classifier needs two or more", listed(&store.classes)))
    } else if classes > MAX_CLASSES && !store.has_tags {
        Err(format!("there are {classes} classes, and the limit is {MAX_CLASSES}"))
    } else if photos < MIN_EXAMPLES {
        let example = store.first_failure.as_ref().map(|cause| format!("; the first was skipped, as {cause}"));
        let example = example.unwrap_or_default();
        Err(format!("training needs at least {MIN_EXAMPLES} readable photos, and there are {photos}{example}"))
    } else {
        Ok(())
    }
}

impl LabelledData for PhotoData {
    type Encoded = Self;

    fn split(&mut self, seed: Seed, log: &Log) -> Result<SplitPlan> {
        // A transformer may stay frozen after all, so its fine-tuning draws a split of its own.
        let is_cheap = self.settings.has_frozen_backbone() || self.start.transformer().is_some();
        split_photos(&self.store, &self.labels, is_cheap, seed, log)
    }

    /// The preprocessing of photos is fixed, so there is nothing to learn from the training rows.
    fn encode(self, _: &SplitPlan, _: &Log) -> Result<Self> {
        Ok(self)
    }
}

impl EncodedData for PhotoData {
    type Trained<'a> = TrainedPhotos<'a>;

    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn hashes(&self) -> Vec<u64> {
        self.store.photos[..self.store.unrelated_start].iter().map(|photo| photo.hash).collect()
    }

    fn group_names(&self) -> Vec<&str> {
        self.store.photos.iter().filter_map(|photo| photo.group.as_deref()).collect()
    }

    fn digest(&self, _: &SplitPlan) -> Result<Sha256> {
        let mut digest = self.store.digest.clone();
        if let Some(pretrained) = self.start.pretrained() {
            // Checkpoints from before near-copies were kept together are of other splits.
            digest.update("near-copies");
            digest.update(serde_json::to_vec(&self.start.preprocessing)?);
            digest.update(pretrained.weights.to_safetensors().map_err(Error::other)?);
        }
        Ok(digest)
    }

    fn embed(&mut self, trainer: &FoldTrainer) -> Result<Option<SplitPlan>> {
        let Some(pretrained) = self.start.pretrained() else { return Ok(None) };
        let encoded = Arc::new(self.encode_with(pretrained, "frozen", trainer)?);
        let regrouped = NEAR_COPIES.regroup(encoded.features.labelled.view(), trainer)?;
        self.frozen = Some(encoded.clone());
        // An update keeps the old transformer as it is, even if that was fine-tuned.
        if self.settings.has_frozen_backbone() || self.settings.old.is_some() || self.start.transformer().is_none() {
            return Ok(regrouped);
        }
        let trainer = trainer.on_plan(regrouped.as_ref().unwrap_or(trainer.plan));
        let of_encoder = self.fine_tune(&encoded, &trainer)?;
        // The user's epochs, rate and strength were for the transformer, and would not suit any other network.
        self.settings.recipe = self.settings.recipe.method_only();
        Ok(of_encoder.or(regrouped))
    }

    fn train(&self, trainer: &FoldTrainer) -> Result<TrainedPhotos<'_>> {
        let Self { settings, start, store, .. } = self;
        if settings.recipe.method.has_contexts() {
            self.describe_context_points(trainer.log);
        }
        let networks = self.job().train(trainer)?;
        Ok(TrainedPhotos {
            root: &self.root,
            start,
            store,
            columns: self.columns.as_ref(),
            old: settings.old.as_deref(),
            networks,
        })
    }
}
