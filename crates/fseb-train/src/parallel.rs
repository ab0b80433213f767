use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

/// Runs jobs that each train a network, on `workers` threads, and returns their outcomes in the order of the jobs.
///
/// `work` is given the index of a job, and the job. Once a job has failed no further one is started, so there may then be
/// fewer outcomes than jobs.
///
/// Rayon cannot do this, since a thread of its pool that waits for a trainer would take on further jobs meanwhile.
pub fn in_parallel<J, T: Send, E: Send>(
    jobs: impl Iterator<Item = J> + Send,
    workers: usize,
    work: impl Fn(usize, J) -> Result<T, E> + Sync,
) -> Vec<Result<T, E>> {
    let jobs = Mutex::new(jobs.enumerate());
    let has_failed = AtomicBool::new(false);
    let take_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    let worker = || {
        let mut outcomes = Vec::new();
        while !has_failed.load(Ordering::Relaxed)
            && let Some((index, job)) = take_job()
        {
            let outcome = work(index, job);
            has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
            outcomes.push((index, outcome));
        }
        outcomes
    };
    let mut outcomes = Vec::new();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers.max(1)).map(|_| scope.spawn(worker)).collect();
        for thread in threads {
            outcomes.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
    });
    outcomes.sort_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn outcomes_are_in_the_order_of_the_jobs_and_end_with_a_failure() {
        // The barrier makes each worker take one job of every pair.
        let pair = Barrier::new(2);
        let squares = in_parallel(1..=4, 2, |_, job| {
            pair.wait();
            Ok::<_, ()>(job * job)
        });
        assert_eq!(squares, [Ok(1), Ok(4), Ok(9), Ok(16)]);

        let until_failure = in_parallel(1..=4, 1, |index, job| if index == 1 { Err(job) } else { Ok(job) });
        assert_eq!(until_failure, [Ok(1), Err(2)]);
    }
}
