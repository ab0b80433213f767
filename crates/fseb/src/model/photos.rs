//! Predicting photos from their bytes.

use fseb_data::photo::{Unreadable, decode};
use ndarray::Array3;
use rayon::prelude::*;

use super::Model;
use crate::error::Result;
use crate::prediction::{Policy, Prediction};

/// The prediction for a photo, or why it could not be read.
pub type PhotoPrediction = std::result::Result<Prediction, Unreadable>;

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

    /// Predicts one batch. `read` decodes a photo to a square of the given side.
    pub(super) fn predict_photo_batch<T: Sync>(
        &self,
        batch: &[T],
        read: impl Fn(&T, u32) -> Result<Array3<u8>, Unreadable> + Sync,
        policy: &Policy,
    ) -> Result<Vec<PhotoPrediction>> {
        let networks = self.photo_networks()?;
        let side = networks.preprocessing.side;
        let decoded: Vec<_> = batch.par_iter().map(|photo| read(photo, side)).collect();
        let readable = networks.preprocessing.stack(decoded.iter().flatten());
        // Inside the thread pool, a layer need not wake a thread before it starts.
        let predict = || rayon::scope(|_| networks.predict(&self.manifest.task, readable));
        let predictions =
            if decoded.iter().any(Result::is_ok) { self.calibrate(predict()?, policy)? } else { Vec::new() };
        // Each readable photo takes the next prediction, and each of the others keeps its error.
        let mut predictions = predictions.into_iter();
        Ok(decoded.into_iter().filter_map(|photo| photo.map(|_| predictions.next()).transpose()).collect())
    }
}
