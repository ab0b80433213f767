use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How long a thread waits for work before it lets rayon put it to sleep.
const PATIENCE: Duration = Duration::from_micros(500);

/// Runs `main` on this thread, and `side` on another of the pool if one is free.
///
/// That thread then stays awake to help with `main`. A step is dozens of parallel passes with short gaps between them,
/// and rayon's threads fall asleep in each, to be woken too late for much of the next pass.
pub(crate) fn overlap<A: Send, B: Send>(main: impl FnOnce() -> A + Send, side: impl FnOnce() -> B + Send) -> (A, B) {
    let (finished, owner) = (AtomicBool::new(false), rayon::current_thread_index());
    let main = || {
        let result = main();
        finished.store(true, Ordering::Relaxed);
        result
    };
    let side = || {
        let (result, mut last_work) = (side(), Instant::now());
        while rayon::current_thread_index() != owner
            && !finished.load(Ordering::Relaxed)
            && last_work.elapsed() < PATIENCE
        {
            match rayon::yield_now() {
                Some(rayon::Yield::Executed) => last_work = Instant::now(),
                _ => std::thread::yield_now(),
            }
        }
        result
    };
    rayon::join(main, side)
}
