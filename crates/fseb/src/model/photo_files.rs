//! Predicting and scoring photos on disk.

use std::path::{Path, PathBuf};

use fseb_data::photo::{ClassFolders, Listing, read};
use fseb_data::table::Format;

use super::Model;
use super::evaluation::Segments;
use super::photos::PhotoPrediction;
use crate::error::{At, Result};
use crate::inputs::photo::classes::class_named;
use crate::prediction::{Policy, Prediction};
use crate::scores::Evaluated;

impl Model {
    /// Predicts the photos in these files, in order and a batch at a time. [`Listing`] finds those of a folder.
    pub fn predict_photo_files<'a>(
        &'a self,
        paths: &'a [PathBuf],
        policy: &Policy,
    ) -> Result<impl Iterator<Item = Result<(&'a Path, PhotoPrediction)>> + use<'a>> {
        self.check(policy)?;
        let policy = *policy;
        let batch_size = self.photo_networks()?.preprocessing.batch_size();
        Ok(paths.chunks(batch_size).flat_map(move |batch| {
            match self.predict_photo_batch(batch, |path, side| read(path, side), &policy) {
                Ok(predictions) => batch.iter().map(PathBuf::as_path).zip(predictions).map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }
        }))
    }

    /// Scores the model on folders of classes, or on the `test/` or else `val/` among them. It tells those photos from
    /// `outside` ones by their uncertainty. Broken photos are left out with a warning, and those of a class that
    /// the model lacks count as errors.
    pub fn evaluate_photos(&self, folder: &Path, outside: Option<&Path>, policy: &Policy) -> Result<Evaluated> {
        self.photo_networks()?;
        let mut warnings = Vec::new();
        let photos = photos_to_score(ClassFolders::of(folder)?, &mut warnings);
        self.score_photos(folder, photos, None, outside, policy, warnings)
    }

    /// Scores the model on these photos and their classes, which were listed in `source`. Any `segments` are of those photos.
    pub(super) fn score_photos(
        &self,
        source: &Path,
        photos: Vec<(PathBuf, String)>,
        segments: Option<Segments>,
        outside: Option<&Path>,
        policy: &Policy,
        mut warnings: Vec<String>,
    ) -> Result<Evaluated> {
        let classes = self.classes().unwrap_or_default();
        let (paths, names): (Vec<_>, Vec<_>) = photos.into_iter().unzip();
        let mut evaluator = self.evaluator(segments);
        let mut unknown_classes = Vec::new();
        for ((row, name), photo) in names.into_iter().enumerate().zip(self.predict_photo_files(&paths, policy)?) {
            let Some(prediction) = readable(photo?, &mut warnings) else { continue };
            let class = class_named(classes, &name);
            evaluator.add(row, &prediction, class.unwrap_or(classes.len()) as f64);
            if class.is_none() && !unknown_classes.contains(&name) {
                unknown_classes.push(name);
            }
        }

        let mut evaluated = evaluator.finish("photo", &unknown_classes, warnings).at(source)?;
        if let Some(outside) = outside {
            let mut paths = Listing::of(outside)?.photos;
            if paths.is_empty() && outside.is_file() {
                paths = self.photos_in_table(outside, &Format::default(), &[])?.paths;
            }
            let mut uncertainties = Vec::new();
            for photo in self.predict_photo_files(&paths, policy)? {
                uncertainties.extend(readable(photo?, &mut evaluated.warnings).map(|photo| photo.uncertainty));
            }
            evaluated.scores = evaluated.scores.with_outside(&evaluator.uncertainties, &uncertainties).at(outside)?;
        }
        Ok(evaluated)
    }
}

/// The prediction for a photo. One that could not be read has none, and gets a warning.
pub(super) fn readable((path, prediction): (&Path, PhotoPrediction), warnings: &mut Vec<String>) -> Option<Prediction> {
    prediction.inspect_err(|cause| warnings.push(format!("left out {}: {cause}", path.display()))).ok()
}

/// Picks the part of a data set that gives the most honest scores, and warns if it is not the whole.
fn photos_to_score(folders: ClassFolders, warnings: &mut Vec<String>) -> Vec<(PathBuf, String)> {
    if !folders.is_split {
        folders.training
    } else if !folders.test.is_empty() {
        warnings.push("only the test folder is scored".into());
        folders.test
    } else if !folders.validation.is_empty() {
        let warning = "only the validation folder is scored; if training held it out, it also calibrated the model";
        warnings.push(warning.into());
        folders.validation
    } else {
        warnings.push("the training folder is scored, which flatters a model that was trained on it".into());
        folders.training
    }
}
