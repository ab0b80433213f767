//! Photos as a kind of input to the pipeline.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fseb_data::Seed;
use fseb_data::table::TableFile;
use sha2::{Digest, Sha256};

use super::backbone::{Backbone, EncodedPhotos};
use super::contexts::corruptions;
use super::files::{LabelledPhoto, PhotoFile, Usage, list_from_folders, list_unrelated};
use super::labels_table::list_from_table;
use super::networks::{PhotoEnsembles, PhotoJob};
use super::settings::PhotoSettings;
use super::split::split_photos;
use super::starting_point::StartingPoint;
use super::store::PhotoStore;
use crate::calibration::{FailedChecks, UncertaintyRule};
use crate::error::{At, Error, Result};
use crate::inputs::photo::networks::photo_novelty;
use crate::inputs::photo::table::PhotoColumns;
use crate::record::{Example, InputRecord};
use crate::task::{Distributions, Target, Task};
use crate::train::folds::fold_ensemble::FoldResults;
use crate::train::folds::trainer::FoldTrainer;
use crate::train::frozen::near_copies::NearCopies;
use crate::train::input_kind::{Corrupted, EncodedData, LabelledData, SavedNetworks};
use crate::train::labels::{Labels, MAX_CLASSES, warn_of_rare_classes};
use crate::train::log::Log;
use crate::train::report::examples::{ExampleView, Thumbnail};
use crate::train::splits::{MIN_EXAMPLES, SplitPlan};
use crate::words::{counted, listed};

/// At most this many photos are corrupted for the report.
const MOST_CORRUPTED: usize = 24;
const THUMBNAIL_SIDE: u32 = 112;
/// Two shots of one scene are usually at least this similar.
const NEAR_COPIES: NearCopies = NearCopies { thing: "photo", similarity: 0.8 };

pub(in crate::train) struct PhotoData {
    root: PathBuf,
    settings: PhotoSettings,
    start: StartingPoint,
    store: Arc<PhotoStore>,
    labels: Labels,
    /// The columns of the table that labels the photos, if one does.
    columns: Option<PhotoColumns>,
    /// The features that a pretrained network finds, once they have been computed.
    frozen: Option<Arc<EncodedPhotos>>,
}

impl PhotoData {
    /// Reads the class folders under `root`. The decoded photos are kept in a temporary file in `scratch`.
    pub(in crate::train) fn from_folders(
        root: &Path,
        settings: PhotoSettings,
        scratch: &Path,
        log: &Log,
    ) -> Result<Self> {
        Self::read(root, &list_from_folders(root, &settings, log)?, settings, scratch, log)
    }

    pub(in crate::train) fn from_files(
        photos: &[LabelledPhoto],
        settings: PhotoSettings,
        scratch: &Path,
        log: &Log,
    ) -> Result<Self> {
        if settings.validation.is_some() {
            let validation = log.wording.name("validation");
            return Err(Error::Setting(format!("{validation} is only for photos in folders or in a table")));
        }
        let mut files: Vec<_> = photos.iter().map(|photo| photo.clone().used_for(Usage::Training)).collect();
        files.sort_by(|a, b| a.class.cmp(&b.class));
        files.extend(list_unrelated(&settings, log)?);
        Self::read(Path::new("photos"), &files, settings, scratch, log)
    }

    /// Reads the photos that a table lists.
    pub(in crate::train) fn from_table(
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
        let store = PhotoStore::decode(files, start.preprocessing.clone(), scratch, log)?;
        check_counts(&store).at(root)?;

        let classes = &store.classes;
        let targets: Vec<_> = store.photos.iter().filter_map(|photo| photo.class).map(Target::Class).collect();
        log.note(format!("read {} of {} classes: {}", counted(targets.len(), "photo"), classes.len(), listed(classes)));
        warn_of_rare_classes(classes, &targets[..store.validation_start], log);
        let labels = Labels { task: Task::Classify { classes: classes.clone() }, targets };
        Ok(Self { root: root.into(), settings, start, store: Arc::new(store), labels, columns: None, frozen: None })
    }

    fn describe_context_points(&self, log: &Log) {
        let method = self.settings.recipe.method;
        let for_heads = if self.start.pretrained().is_some() { "mixed features, " } else { "" };
        let mut note = format!("{method}, with scrambled photos, {for_heads}noise and blanks as context points");
        if self.store.unrelated_rows().is_empty() {
            let context = log.wording.with_value("context", "FOLDER");
            note += &format!("; if you have photos that the model should not answer, add them with {context}");
        } else {
            note += &format!(", and {} unrelated photos", self.store.unrelated_rows().len());
        }
        log.note(note);
    }
}

/// Checks that there are enough photos and classes, and not too many classes.
fn check_counts(store: &PhotoStore) -> Result<(), String> {
    let classes = store.classes.len();
    let photos = store.validation_start;
    if classes == 1 {
        Err(format!("there is only the class {}; a classifier needs two or more", listed(&store.classes)))
    } else if classes > MAX_CLASSES {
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

    fn split(&self, seed: Seed, log: &Log) -> Result<SplitPlan> {
        split_photos(&self.store, &self.labels, self.settings.has_frozen_backbone(), seed, log)
    }

    /// The preprocessing of photos is fixed, so there is nothing to learn from the training rows.
    fn encode(self, _: &SplitPlan, _: &Log) -> Result<Self> {
        Ok(self)
    }
}

impl EncodedData for PhotoData {
    type Networks = PhotoEnsembles;

    fn uncertainty_rule(&self) -> UncertaintyRule {
        UncertaintyRule::EntropyAndRank
    }

    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn digest(&self, _: &SplitPlan) -> Result<Sha256> {
        let mut digest = self.store.digest.clone();
        if let Some(pretrained) = self.start.pretrained() {
            // Checkpoints from before near-copies were kept together are of other splits.
            digest.update("near-copies");
            digest.update(serde_json::to_vec(&self.start.preprocessing)?);
            digest.update(pretrained.weights.to_safetensors()?);
        }
        Ok(digest)
    }

    fn embed(&mut self, trainer: &FoldTrainer) -> Result<Option<SplitPlan>> {
        let Some(pretrained) = self.start.pretrained() else { return Ok(None) };
        let backbone = Backbone::pretrained(pretrained, &self.start, trainer.device.clone().without_autodiff())?;
        let encoded = backbone.encode_store(&self.store, self.settings.recipe.method, "frozen", trainer)?;
        NEAR_COPIES.regroup(self.frozen.insert(encoded.into()).features.labelled.view(), trainer)
    }

    fn train(&self, trainer: &FoldTrainer) -> Result<PhotoEnsembles> {
        let Self { settings, start, store, labels, .. } = self;
        if settings.recipe.method.has_contexts() {
            self.describe_context_points(trainer.log);
        }
        PhotoJob { store, labels, start, settings, frozen: self.frozen.as_ref() }.train(trainer)
    }

    fn predictor(networks: &PhotoEnsembles) -> &FoldResults {
        networks.predictor_results()
    }

    fn detector(networks: &PhotoEnsembles) -> Option<&FoldResults> {
        networks.detector.as_ref().map(|detector| &detector.results)
    }

    fn novelty(distributions: &Distributions) -> Vec<f64> {
        photo_novelty(distributions)
    }

    fn distances(&self, networks: &PhotoEnsembles, rows: &[usize]) -> Result<Option<Vec<f64>>> {
        networks.distances(rows)
    }

    /// A photo has no values that could be out of range.
    fn check_held_out(&self, plan: &SplitPlan) -> Vec<FailedChecks> {
        vec![FailedChecks::default(); plan.held_out.len()]
    }

    fn example(&self, row: usize) -> Example {
        Example::Photo(self.store.photos[row].name.clone())
    }

    fn input_record(&self, networks: &PhotoEnsembles) -> InputRecord {
        let photos = networks.neighbours.rows.iter().map(|&row| &self.store.photos[row]);
        let photos = photos.map(|photo| (photo.name.clone(), photo.class.unwrap_or_default()));
        InputRecord { photos: photos.collect(), ..InputRecord::default() }
    }

    fn save(&self, networks: &PhotoEnsembles, _: &Log) -> Result<SavedNetworks> {
        Ok(SavedNetworks { photo_columns: self.columns.clone(), ..networks.save(&self.start)? })
    }

    fn corrupt(&self, networks: &PhotoEnsembles, trainer: &FoldTrainer) -> Result<Vec<Corrupted>> {
        let held_out = &trainer.plan.held_out;
        let rows: Vec<_> = held_out.iter().copied().step_by(held_out.len().div_ceil(MOST_CORRUPTED)).collect();
        let corruptions = corruptions(&self.store.pixels(rows.iter().copied())?, trainer.seed.fork("report", 0))?;
        let count = corruptions.len();
        let mut corrupted = Vec::new();
        for (description, pixels) in corruptions {
            trainer.log.progress("trying corrupted photos", corrupted.len() as f64 / count as f64)?;
            corrupted.push(Corrupted { description, outputs: networks.predict_in_place_of(&rows, pixels)? });
        }
        Ok(corrupted)
    }

    fn title(&self) -> Result<String> {
        let root = std::path::absolute(&self.root).at(&self.root)?;
        Ok(format!("the classes of {}", root.file_name().unwrap_or_default().display()))
    }

    fn example_view(&self, _: &[(String, f64)]) -> ExampleView<'_> {
        let thumbnail = |row: usize| {
            let path = &self.store.photos[row].path;
            let pixels = fseb_data::photo::read(path, THUMBNAIL_SIDE).at(path)?;
            Ok(Thumbnail { pixels, name: self.store.photos[row].name.clone() })
        };
        ExampleView::Photos { thumbnail: Box::new(thumbnail) }
    }
}
