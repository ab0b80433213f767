//! Predicting photos from their bytes.

use fseb_data::Images;
use fseb_data::photo::{Unreadable, decode};
use ndarray::Array3;
use rayon::prelude::*;

use super::Model;
use crate::error::{Error, Result};
use crate::explanation::{Explanation, NearPhoto};
use crate::prediction::{Policy, Prediction};

/// The prediction for a photo, or why it could not be read.
pub type PhotoPrediction = std::result::Result<Prediction, Unreadable>;

/// An explanation names this many training photos.
const NEAREST_PHOTOS: usize = 3;

impl Model {
    /// Predicts encoded photos: the bytes of JPEG, PNG, WebP, GIF, BMP or TIFF files, of any size.
    pub fn predict_photos<B: AsRef<[u8]> + Sync>(&self, photos: &[B], policy: &Policy) -> Result<Vec<PhotoPrediction>> {
        let batch_size = self.photo_networks()?.preprocessing.batch_size();
        let mut predictions = Vec::with_capacity(photos.len());
        for batch in photos.chunks(batch_size) {
            predictions.extend(self.predict_photo_batch(batch, |bytes, side| decode(bytes.as_ref(), side), policy)?);
        }
        Ok(predictions)
    }

    /// The side of the square that a model of photos takes.
    pub fn photo_side(&self) -> Option<u32> {
        self.photo_networks().ok().map(|networks| networks.preprocessing.side)
    }

    /// Predicts photos that were [decoded](decode) to squares of the model's [side](Self::photo_side).
    pub fn predict_decoded_photos(&self, photos: &[&Array3<u8>], policy: &Policy) -> Result<Vec<Prediction>> {
        let preprocessing = &self.photo_networks()?.preprocessing;
        let side = preprocessing.side as usize;
        if photos.iter().any(|photo| photo.dim() != (side, side, 3) || !photo.is_standard_layout()) {
            return Err(Error::Unfit(format!("a decoded photo must have {side}×{side} pixels of three channels")));
        }
        let mut predictions = Vec::with_capacity(photos.len());
        for batch in photos.chunks(preprocessing.batch_size()) {
            let pixels = preprocessing.stack(batch.iter().copied());
            // Inside the thread pool, a layer need not wake a thread before it starts.
            predictions.extend(rayon::scope(|_| self.predict_pixels(pixels, policy))?);
        }
        Ok(predictions)
    }

    /// Predicts one batch. `read` decodes a photo to a square of the given side.
    pub(super) fn predict_photo_batch<T: Sync>(
        &self,
        batch: &[T],
        read: impl Fn(&T, u32) -> Result<Array3<u8>, Unreadable> + Sync,
        policy: &Policy,
    ) -> Result<Vec<PhotoPrediction>> {
        let side = self.photo_networks()?.preprocessing.side;
        let decoded: Vec<_> = batch.par_iter().map(|photo| read(photo, side)).collect();
        let predictions = self.predict_decoded_photos(&decoded.iter().flatten().collect::<Vec<_>>(), policy)?;
        // Each readable photo takes the next prediction, and each of the others keeps its error.
        let mut predictions = predictions.into_iter();
        Ok(decoded.into_iter().filter_map(|photo| photo.map(|_| predictions.next()).transpose()).collect())
    }

    fn predict_pixels(&self, pixels: Images, policy: &Policy) -> Result<Vec<Prediction>> {
        let networks = self.photo_networks()?;
        let (outputs, features) = networks.predict(&self.manifest.task, pixels, self.calibration.uses_distances())?;
        let mut predictions = self.calibrate(outputs, policy)?;
        let Some(neighbours) = networks.neighbours.as_ref().filter(|_| policy.explain) else { return Ok(predictions) };
        let known = &self.record("an explanation")?.inputs.photos;
        let classes = self.classes().unwrap_or_default();
        let describe = |(neighbour, similarity): (usize, f32)| {
            let (path, class) = known.get(neighbour)?;
            Some(NearPhoto { path: path.clone(), class: classes[*class].clone(), similarity: similarity.into() })
        };
        for (prediction, nearest) in predictions.iter_mut().zip(neighbours.nearest(features.view(), NEAREST_PHOTOS)?) {
            let photos = nearest.into_iter().filter_map(describe).collect();
            prediction.because = Some(Explanation::NearestPhotos { photos });
        }
        Ok(predictions)
    }
}
