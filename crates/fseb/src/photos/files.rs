//! Predicting and scoring photos on disk.

use std::path::{Path, PathBuf};

use fseb_data::photo::{ClassFolders, Listing, read};
use fseb_data::table::category_key;

use crate::error::{At, counted, listed};
use crate::{Evaluated, Model, PhotoPrediction, Policy, Prediction, Result, Scores};

const VALIDATION_ONLY: &str =
    "only the validation folder is scored; if training held it out, it also calibrated the model";

/// The class of a folder: the one of exactly its name, or else of that name in another letter case.
pub(crate) fn class_named(classes: &[String], name: &str) -> Option<usize> {
    let exactly = classes.iter().position(|class| class == name);
    exactly.or_else(|| classes.iter().position(|class| category_key(class) == category_key(name)))
}

impl Model {
    /// Predicts the photos in these files, in order and a batch at a time. [`Listing`] finds those of a folder.
    pub fn predict_photo_files<'a>(
        &'a self,
        paths: &'a [PathBuf],
        policy: &Policy,
    ) -> Result<impl Iterator<Item = Result<(&'a Path, PhotoPrediction)>> + use<'a>> {
        policy.check()?;
        let policy = *policy;
        Ok(paths.chunks(self.photos()?.setup.batch()).flat_map(move |batch| {
            match self.predict_batch(batch, |path, side| read(path, side), &policy) {
                Ok(predictions) => batch.iter().map(PathBuf::as_path).zip(predictions).map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }
        }))
    }

    /// Scores the model on folders of classes, or on the `test/` or else `val/` among them, and tells those photos from `outside` ones
    /// by their uncertainty. Broken photos and classes that the model lacks are left out with a warning.
    pub fn evaluate_photos(&self, folder: &Path, outside: Option<&Path>, policy: &Policy) -> Result<Evaluated> {
        self.photos()?;
        let (found, classes, mut warnings) =
            (ClassFolders::of(folder)?, self.classes().unwrap_or_default(), Vec::new());
        let (labelled, warning) = match found {
            ClassFolders { is_split: false, training, .. } => (training, None),
            ClassFolders { test, .. } if !test.is_empty() => (test, Some("only the test folder is scored")),
            ClassFolders { validation, .. } if !validation.is_empty() => (validation, Some(VALIDATION_ONLY)),
            ClassFolders { training, .. } => {
                (training, Some("the training folder is scored, which flatters a model that was trained on it"))
            }
        };
        warnings.extend(warning.map(String::from));
        let (mut paths, mut labels, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        for (path, name) in labelled {
            match class_named(classes, &name) {
                Some(class) => {
                    paths.push(path);
                    labels.push(class as f64);
                }
                None => unknown.push(name),
            }
        }
        let strangers = unknown.len();
        unknown.dedup();
        if paths.is_empty() {
            return Err(format!(
                "its folders {} are none of the model's classes {}",
                listed(&unknown),
                listed(classes)
            ))
            .at(folder);
        } else if strangers > 0 {
            warnings.push(format!(
                "left out {} of classes that the model lacks: {}",
                counted(strangers, "photo"),
                listed(&unknown)
            ));
        }
        let mut readable = |paths: &[PathBuf]| -> Result<Vec<Option<Prediction>>> {
            let mut keep = |(path, prediction): (&Path, PhotoPrediction)| {
                prediction.map_err(|cause| warnings.push(format!("left out {}: {cause}", path.display()))).ok()
            };
            self.predict_photo_files(paths, policy)?.map(|photo| photo.map(&mut keep)).collect()
        };
        let scored =
            readable(&paths)?.into_iter().zip(labels).filter_map(|(prediction, label)| Some((prediction?, label)));
        let (predictions, labels): (Vec<_>, Vec<_>) = scored.unzip();
        let mut scores = Scores::of(&predictions, &labels).at(folder)?;
        if let Some(outside) = outside {
            let theirs = Vec::from_iter(
                readable(&Listing::of(outside)?.photos)?.into_iter().flatten().map(|photo| photo.uncertainty),
            );
            scores = scores
                .with_outside(&Vec::from_iter(predictions.iter().map(|photo| photo.uncertainty)), &theirs)
                .at(outside)?;
        }
        Ok(Evaluated { scores, warnings })
    }
}
