//! Predicting photos. Each form of input becomes a list of photos, which then takes one path.

use std::ops::Range;
use std::path::Path;

use burn::tensor::Device;
use fseb_data::Images;
use fseb_decide::{Explanation, NearPhoto, Prediction, Uncalibrated};
use fseb_error::{Error, Result};
use fseb_inputs::{PhotoColumns, Preprocessing, hash_of_bytes};
use fseb_message::message;
use fseb_models::Weights;
use fseb_photo::Listing;
use fseb_table::{Format, TableFile};
use ndarray::Array3;
use rayon::prelude::*;

use super::networks::PhotoNetworks;
use super::sources::{PhotoList, PhotoSource};
use crate::format::manifest::Manifest;
use crate::input::{Input, OpenData};
use crate::outcome::{Outcome, Unreadable};
use crate::predictor::{Batch, Batches, Job, Predictor};

/// An explanation names this many training photos.
const NEAREST_PHOTOS: usize = 3;

pub(crate) struct PhotoPredictor {
    networks: PhotoNetworks,
    /// The columns of the table that labelled the training photos, if one did.
    columns: Option<PhotoColumns>,
    /// Whether the target of such a table may hold lists.
    has_tags: bool,
}

impl PhotoPredictor {
    pub(crate) fn load(
        preprocessing: &Preprocessing,
        manifest: &Manifest,
        weights: Weights,
        device: &Device,
    ) -> Result<Self> {
        let Manifest { encoder, ensembles, photo_columns, .. } = manifest;
        let networks = PhotoNetworks::load(preprocessing, encoder.as_ref(), ensembles, weights, device)?;
        Ok(Self { networks, columns: photo_columns.clone(), has_tags: manifest.task.tags().is_some() })
    }

    fn predict_batch(&self, list: &PhotoList, rows: Range<usize>, job: &Job) -> Result<Batch> {
        let preprocessing = &self.networks.preprocessing;
        let photos = &list.photos[rows.clone()];
        let decoded: Vec<_> = photos.par_iter().map(|photo| photo.pixels(preprocessing.side)).collect();
        let readable: Vec<_> = decoded.iter().flatten().map(|pixels| &**pixels).collect();
        let side = preprocessing.side as usize;
        if readable.iter().any(|photo| photo.dim() != (side, side, 3) || !photo.is_standard_layout()) {
            return Err(Error::Unfit(message!["a decoded photo must have {side}×{side} pixels of three channels"]));
        }

        // Inside the thread pool, a layer need not wake a thread before it starts.
        let predict = || rayon::scope(|_| self.predict_pixels(preprocessing.stack(readable.iter().copied()), job));
        let (predictions, outputs) = (!readable.is_empty()).then(predict).transpose()?.unzip();
        let mut predictions = predictions.into_iter().flatten();
        let hash = |pixels: &&Array3<u8>| hash_of_bytes(pixels.as_slice().unwrap_or_default());
        let hashes = readable.iter().filter(|_| job.reads_labels).map(hash).collect();

        let mut outcomes = Vec::new();
        for (photo, pixels) in photos.iter().zip(decoded) {
            let prediction = pixels.map(|_| predictions.next().expect("each readable photo has a prediction"));
            let path = if let PhotoSource::File(path) = photo { Some(path.to_path_buf()) } else { None };
            outcomes.push(Outcome { path, ..Outcome::new(prediction.map_err(Unreadable::Photo)) });
        }
        let kept = list.kept.iter().map(|column| column.slice(rows.clone())).collect();
        let labels = list.labels.as_ref().map(|labels| labels.slice(rows));
        Ok(Batch { outcomes, kept, labels, outputs, hashes, ..Batch::default() })
    }

    fn predict_pixels(
        &self,
        pixels: Images,
        Job { decider, policy, .. }: &Job,
    ) -> Result<(Vec<Prediction>, Uncalibrated)> {
        let networks = &self.networks;
        let (outputs, features) = networks.predict(decider.task(), pixels, decider.calibration().uses_distances())?;
        let mut predictions = decider.predict(&outputs, policy)?;
        let Some(neighbours) = networks.neighbours.as_ref().filter(|_| policy.explain) else {
            return Ok((predictions, outputs));
        };

        let known = &decider.record("an explanation")?.inputs;
        let classes = decider.task().classes().unwrap_or(&known.photo_tags);
        let describe = |(neighbour, similarity): (usize, f32)| {
            let (path, class) = known.photos.get(neighbour)?;
            Some(NearPhoto::new(path.clone(), classes.get(*class)?.clone(), similarity.into()))
        };
        for (prediction, nearest) in predictions.iter_mut().zip(neighbours.nearest(features.view(), NEAREST_PHOTOS)?) {
            prediction.because = Some(Explanation::of_photos(nearest.into_iter().filter_map(describe).collect()));
        }
        Ok((predictions, outputs))
    }
}

impl Predictor for PhotoPredictor {
    /// A file that is no photo is taken for a table of their paths.
    fn open(&self, path: &Path, format: &Format) -> Result<OpenData> {
        if path != "-" && (path.is_dir() || !Listing::of(path)?.photos.is_empty()) {
            return Ok(OpenData::Photos(path.into()));
        }
        let name = self.columns.as_ref().map(|columns| columns.paths.as_str());
        let lists = self.columns.as_ref().filter(|_| self.has_tags).map(|columns| columns.target.as_str());
        Ok(OpenData::Table(TableFile::open_with_lists(path, format, name.as_slice(), lists)?.into()))
    }

    fn predict<'a>(&'a self, input: Input<'a>, job: Job) -> Result<Batches<'a>> {
        let list = PhotoList::of(input, self.columns.as_ref(), &job)?;
        let notes = list.notes.clone();
        let kept_types = list.kept_types.clone();
        let count = list.photos.len();
        let batch_size = self.networks.preprocessing.batch_size();
        let starts = (0..count).step_by(batch_size);
        let batches = starts.map(move |start| self.predict_batch(&list, start..count.min(start + batch_size), &job));
        Ok(Batches { notes, kept_types, batches: Box::new(batches) })
    }

    fn add_weights_to(&self, weights: &mut Weights) -> Result<()> {
        self.networks.add_weights_to(weights)
    }
}
