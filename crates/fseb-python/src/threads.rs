//! The pool of threads that trains and predicts, of which a process has one.

use std::sync::OnceLock;

use fseb::Error;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::detached;

/// The process that started the pool.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Runs `work`, which may use the pool, while other Python threads go on.
pub(crate) fn on_all_cores<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    // A forked process has the pool without its threads, and would wait for them forever.
    if *OWNER.get_or_init(start_pool) != std::process::id() {
        return Err(PyRuntimeError::new_err(
            "fseb cannot run in a process that was forked after its first use; give multiprocessing the start method \
             'spawn' or 'forkserver'",
        ));
    }
    detached(py, work)
}

/// joblib and Dask tell each worker its share of the cores with `OMP_NUM_THREADS`.
fn start_pool() -> u32 {
    let count_in = |name| std::env::var(name).ok()?.trim().parse().ok();
    let threads = count_in("RAYON_NUM_THREADS").or_else(|| count_in("OMP_NUM_THREADS"));
    // This fails only if there is a pool already, which then serves. With 0, every core is used.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build_global();
    std::process::id()
}
