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
use crate::words::{counted, listed};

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
    /// `outside` ones by their uncertainty. Broken photos and classes that the model lacks are left out with a warning.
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
        let mut paths = Vec::new();
        let mut labels = Vec::new();
        let mut unknown_classes = Vec::new();
        for (index, (path, name)) in photos.into_iter().enumerate() {
            match class_named(classes, &name) {
                Some(class) => {
                    paths.push(path);
                    labels.push((index, class as f64));
                }
                None => unknown_classes.push(name),
            }
        }
        let left_out = unknown_classes.len();
        unknown_classes.sort();
        unknown_classes.dedup();
        let unknown_classes = listed(&unknown_classes);
        if paths.is_empty() {
            let cause = format!("its classes {unknown_classes} are none of the model's classes {}", listed(classes));
            return Err(cause).at(source);
        }
        if left_out > 0 {
            let photos = counted(left_out, "photo");
            warnings.push(format!("left out {photos} of classes that the model lacks: {unknown_classes}"));
        }

        let labelled = self.predict_or_warn(&paths, policy, &mut warnings)?.into_iter().zip(labels);
        let readable = labelled.filter_map(|(prediction, label)| Some((prediction?, label)));
        let (predictions, (indices, labels)): (Vec<_>, (Vec<_>, Vec<_>)) = readable.unzip();
        let Evaluated { mut scores, classes, .. } = self.score(&predictions, &labels).at(source)?;
        if let Some(outside) = outside {
            let mut paths = Listing::of(outside)?.photos;
            if paths.is_empty() && outside.is_file() {
                paths = self.photos_in_table(outside, &Format::default(), &[])?.paths;
            }
            let others = self.predict_or_warn(&paths, policy, &mut warnings)?;
            let inside_uncertainty: Vec<_> = predictions.iter().map(|photo| photo.uncertainty).collect();
            let outside_uncertainty: Vec<_> = others.iter().flatten().map(|photo| photo.uncertainty).collect();
            scores = scores.with_outside(&inside_uncertainty, &outside_uncertainty).at(outside)?;
        }
        let segments = segments.map(|all| self.score_segments(all.select(&indices), predictions, &labels));
        Ok(Evaluated { scores, warnings, classes, segments: segments.transpose()?.unwrap_or_default() })
    }

    /// Predicts these files. A photo that cannot be read gets `None`, and a warning.
    pub(super) fn predict_or_warn(
        &self,
        paths: &[PathBuf],
        policy: &Policy,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Option<Prediction>>> {
        let mut predictions = Vec::with_capacity(paths.len());
        for photo in self.predict_photo_files(paths, policy)? {
            let (path, prediction) = photo?;
            if let Err(cause) = &prediction {
                warnings.push(format!("left out {}: {cause}", path.display()));
            }
            predictions.push(prediction.ok());
        }
        Ok(predictions)
    }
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
