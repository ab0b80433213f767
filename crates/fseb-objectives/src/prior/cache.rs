use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use fseb_context::PointId;
use ndarray::{Array1, Array2};

use crate::Error;

/// The most values that are kept: 256 MiB.
const CAPACITY: usize = 1 << 26;

/// The frozen features of the pool points that have been drawn so far.
#[derive(Debug, Default)]
pub(super) struct FeatureCache(Mutex<HashMap<PointId, Array1<f32>>>);

impl FeatureCache {
    /// The features of each point. `compute` is given the rows that are not known, unless there are none.
    pub(super) fn features(
        &self,
        ids: &[Option<PointId>],
        compute: impl FnOnce(&[usize]) -> Result<Array2<f32>, Error>,
    ) -> Result<Array2<f32>, Error> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut rows: Vec<_> = ids.iter().map(|id| lock().get(id.as_ref()?).cloned()).collect();
        let missing: Vec<_> = (0..ids.len()).filter(|&row| rows[row].is_none()).collect();
        if !missing.is_empty() {
            let (computed, mut known) = (compute(&missing)?, lock());
            for (&row, features) in missing.iter().zip(computed.outer_iter()) {
                if let Some(id) = ids[row].filter(|_| known.len() * features.len() < CAPACITY) {
                    known.insert(id, features.to_owned());
                }
                rows[row] = Some(features.to_owned());
            }
        }
        let rows: Vec<_> = rows.iter().flatten().map(|row| row.view()).collect();
        ndarray::stack(ndarray::Axis(0), &rows).map_err(|error| Error::Other(error.into()))
    }
}
