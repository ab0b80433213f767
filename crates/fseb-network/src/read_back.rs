//! Reading values back from a device, with as few waits as can be.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use burn::tensor::{Tensor, Transaction};
use ndarray::Array2;

use crate::Error;

type Slot = Arc<OnceLock<Result<Vec<f32>, String>>>;

/// The tensors that have been asked for and not yet read. It is shared, because the loss of one step, the prior's
/// features for the next and the terms of this one are asked for in different places and on different threads.
static WAITING: Mutex<Vec<(Tensor<1>, Promise)>> = Mutex::new(Vec::new());
static READS: AtomicU64 = AtomicU64::new(0);

fn waiting() -> MutexGuard<'static, Vec<(Tensor<1>, Promise)>> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Fills its slot at the latest when it is dropped, so that no thread waits for one that has failed.
struct Promise(Slot);

impl Drop for Promise {
    fn drop(&mut self) {
        self.0.get_or_init(|| Err("the read was abandoned".into()));
    }
}

/// A matrix on its way to the host.
///
/// Making one does not wait. The first [`wait`](Self::wait) then fetches all that are under way on that device at once.
#[derive(Debug)]
#[must_use]
pub struct ReadBack {
    slot: Slot,
    shape: [usize; 2],
}

impl ReadBack {
    /// Asks for the values of `matrix`.
    pub fn of(matrix: Tensor<2>) -> Self {
        let (slot, shape) = (Slot::default(), matrix.dims());
        let flat = matrix.without_autodiff().reshape([shape[0] * shape[1]]);
        waiting().push((flat, Promise(slot.clone())));
        Self { slot, shape }
    }

    /// The values.
    pub fn wait(self) -> Result<Array2<f32>, Error> {
        let mut all = waiting();
        let device = all.iter().find(|(_, promise)| Arc::ptr_eq(&promise.0, &self.slot)).map(|(own, _)| own.device());
        let (tensors, promises): (Vec<_>, Vec<_>) =
            all.extract_if(.., |(tensor, _)| device.as_ref() == Some(&tensor.device())).unzip();
        drop(all);
        if !tensors.is_empty() {
            READS.fetch_add(1, Ordering::Relaxed);
            let read = tensors.into_iter().fold(Transaction::default(), Transaction::register).try_execute();
            for (index, promise) in promises.into_iter().enumerate() {
                let values = read.as_ref().map(|all| all[index].iter::<f32>().collect());
                promise.0.get_or_init(|| values.map_err(ToString::to_string));
            }
        }
        let values = self.slot.wait().clone().map_err(Error::Device)?;
        Array2::from_shape_vec(self.shape, values).map_err(|error| Error::Device(error.to_string()))
    }

    /// How often this process has waited for a device here or in [`to_host`]. Training waits in no other way.
    pub fn count() -> u64 {
        READS.load(Ordering::Relaxed)
    }
}

impl Drop for ReadBack {
    fn drop(&mut self) {
        if self.slot.get().is_none() {
            waiting().retain(|(_, promise)| !Arc::ptr_eq(&promise.0, &self.slot));
        }
    }
}

/// Reads a matrix back from its device, by itself. Unlike a [`ReadBack`], it shares nothing with other threads.
pub fn to_host(matrix: Tensor<2>) -> Result<Array2<f32>, Error> {
    let shape = matrix.dims();
    READS.fetch_add(1, Ordering::Relaxed);
    let read = Transaction::default().register(matrix.without_autodiff()).try_execute();
    let values = read.map_err(|error| Error::Device(error.to_string()))?[0].iter::<f32>().collect();
    Array2::from_shape_vec(shape, values).map_err(|error| Error::Device(error.to_string()))
}
