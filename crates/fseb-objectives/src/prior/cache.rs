use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fseb_context::PointId;
use ndarray::{Array1, Array2};

use crate::Error;

/// The most values that are kept: 256 MiB.
const CAPACITY: usize = 1 << 26;

/// The frozen features of the pool points that have been drawn so far.
#[derive(Debug, Default)]
pub(super) struct FeatureCache(Mutex<HashMap<PointId, Array1<f32>>>);

/// Some points, each with its features if they are known.
#[derive(Debug)]
pub(super) struct Lookup(Vec<(Option<PointId>, Option<Array1<f32>>)>);

impl Lookup {
    pub(super) fn missing(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&row| self.0[row].1.is_none()).collect()
    }
}

impl FeatureCache {
    pub(super) fn look_up(&self, ids: &[Option<PointId>]) -> Lookup {
        let known = self.lock();
        Lookup(ids.iter().map(|&id| (id, id.and_then(|id| known.get(&id).cloned()))).collect())
    }

    /// The features of each point, given those of the ones that were missing.
    pub(super) fn complete(&self, Lookup(mut points): Lookup, computed: Array2<f32>) -> Result<Array2<f32>, Error> {
        let mut known = self.lock();
        for ((id, missing), features) in points.iter_mut().filter(|point| point.1.is_none()).zip(computed.outer_iter())
        {
            if let Some(id) = id.filter(|_| known.len() * features.len() < CAPACITY) {
                known.insert(id, features.to_owned());
            }
            *missing = Some(features.to_owned());
        }
        let rows: Vec<_> = points.iter().filter_map(|(_, features)| Some(features.as_ref()?.view())).collect();
        ndarray::stack(ndarray::Axis(0), &rows).map_err(|error| Error::Other(error.into()))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<PointId, Array1<f32>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
