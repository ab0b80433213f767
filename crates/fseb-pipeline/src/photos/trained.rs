//! The networks that were trained on photos, as the pipeline calibrates, saves and reports them.

use std::path::Path;

use fseb_decide::{Example, Uncalibrated, UncertaintyRule};
use fseb_error::{At, Result};
use fseb_folds::{FoldResults, FoldTrainer, Predecessor};
use fseb_inputs::PhotoColumns;
use fseb_predict::photo_novelty;
use fseb_prepare::{Log, SplitPlan};
use fseb_report::{ExampleView, Thumbnail};

use super::contexts::corruptions;
use super::networks::PhotoEnsembles;
use super::starting_point::StartingPoint;
use super::store::PhotoStore;
use crate::input_kind::{Corrupted, Reported, SavedNetworks, Trained};

/// At most this many photos are corrupted for the report.
const MOST_CORRUPTED: usize = 24;
const THUMBNAIL_SIDE: u32 = 112;

pub(crate) struct TrainedPhotos<'a> {
    /// The folder or the table that the photos were listed in.
    pub(super) root: &'a Path,
    pub(super) start: &'a StartingPoint,
    pub(super) store: &'a PhotoStore,
    /// The columns of the table that labels the photos, if one does.
    pub(super) columns: Option<&'a PhotoColumns>,
    /// The model that this one goes on from.
    pub(super) old: Option<&'a Predecessor>,
    pub(super) networks: PhotoEnsembles,
}

impl Trained for TrainedPhotos<'_> {
    fn results(&self) -> Vec<&FoldResults> {
        let of_detector = self.networks.detector.as_ref().map(|detector| &detector.results);
        [self.networks.predictor_results()].into_iter().chain(of_detector).collect()
    }

    fn uncertainty_rule(&self) -> UncertaintyRule {
        match self.networks.neighbours.neighbours.class_means {
            Some(_) => UncertaintyRule::DistanceAndEntropy,
            None => UncertaintyRule::EntropyAndRank,
        }
    }

    fn out_of_fold(&self, plan: &SplitPlan) -> Result<Uncalibrated> {
        let rows = &plan.held_out;
        let detected =
            self.networks.detector.as_ref().map(|detector| detector.results.out_of_fold(rows)).transpose()?;
        Ok(Uncalibrated {
            novelty: detected.as_ref().map(photo_novelty),
            distances: self.networks.distances(rows)?,
            ..Uncalibrated::new(self.networks.predictor_results().out_of_fold(rows)?)
        })
    }

    fn example(&self, row: usize) -> Example {
        Example::Photo(self.store.photos[row].name.clone())
    }

    fn save(&self, _: &Log) -> Result<SavedNetworks> {
        let saved = self.networks.save(self.start, self.store.record_of(&self.networks.neighbours.rows))?;
        let of_old = self.old.filter(|old| old.manifest.pretrained.is_some()).map(Predecessor::source);
        Ok(SavedNetworks { photo_columns: self.columns.cloned(), pretrained: saved.pretrained.or(of_old), ..saved })
    }
}

impl Reported for TrainedPhotos<'_> {
    fn title(&self) -> Result<String> {
        let root = std::path::absolute(self.root).at(self.root)?;
        let predicted = if self.store.has_tags { "tags" } else { "classes" };
        Ok(format!("the {predicted} of {}", root.file_name().unwrap_or_default().display()))
    }

    fn corrupt(&self, trainer: &FoldTrainer) -> Result<Vec<Corrupted>> {
        let held_out = &trainer.plan.held_out;
        let rows: Vec<_> = held_out.iter().copied().step_by(held_out.len().div_ceil(MOST_CORRUPTED)).collect();
        let corruptions = corruptions(&self.store.pixels(rows.iter().copied())?, trainer.seed.fork("report", 0))?;

        let count = corruptions.len();
        let mut corrupted = Vec::new();
        for (description, pixels) in corruptions {
            trainer.log.progress("trying corrupted photos", corrupted.len() as f64 / count as f64)?;
            let outputs = self.networks.predict_in_place_of(&rows, pixels)?;
            corrupted.push(Corrupted { description, rows: rows.clone(), outputs });
        }
        Ok(corrupted)
    }

    fn example_view<'a>(&'a self, rows: &'a [usize], _: &[(String, f64)]) -> ExampleView<'a> {
        let thumbnail = |index: usize| {
            let photo = &self.store.photos[rows[index]];
            let pixels = fseb_photo::read(&photo.path, THUMBNAIL_SIDE).at(&photo.path)?;
            Ok(Thumbnail { pixels, name: photo.name.clone() })
        };
        ExampleView::Photos { thumbnail: Box::new(thumbnail) }
    }
}
