//! The slices of requests that wait for the model, and how they take turns.

use std::ops::Range;
use std::sync::Arc;

use fseb::Outcome;
use ndarray::Array3;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::body::HeldBody;
use crate::failure::Failure;

pub(crate) type Reply = Result<Vec<Outcome>, Failure>;

/// The part of a request that is predicted in one go.
pub(crate) enum Slice {
    /// These bytes of the body each hold one row.
    Rows {
        body: Arc<HeldBody>,
        rows: Vec<Range<usize>>,
        wants_remarks: bool,
    },
    Photo(Array3<u8>),
}

pub(crate) struct Job {
    pub slice: Slice,
    /// A batch takes slices until their work adds up to 1.
    work: f64,
    pub reply: oneshot::Sender<Reply>,
}

/// A request holds a place from its arrival to the end of its answer, and has one slice in the queue at most.
pub(crate) struct Queue {
    jobs: mpsc::UnboundedSender<Job>,
    places: Arc<Semaphore>,
    capacity: usize,
}

/// The batches of a queue. Each has slices that came while the last one was predicted, so none waits for company.
///
/// Every other batch begins with the slice that has waited longest, so that each request makes progress. The others have the
/// least work first, so that a short request never waits for many long ones.
pub(crate) struct Batches {
    jobs: mpsc::UnboundedReceiver<Job>,
    /// These are in the order of their arrival.
    waiting: Vec<Job>,
    is_turn_of_oldest: bool,
}

impl Queue {
    pub(crate) fn new(capacity: usize) -> (Self, Batches) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let capacity = capacity.clamp(1, Semaphore::MAX_PERMITS);
        let queue = Self { jobs: sender, places: Semaphore::new(capacity).into(), capacity };
        (queue, Batches { jobs: receiver, waiting: Vec::new(), is_turn_of_oldest: false })
    }

    pub(crate) fn take_place(&self) -> Result<OwnedSemaphorePermit, Failure> {
        let place = Arc::clone(&self.places).try_acquire_owned();
        place.map_err(|_| Failure::busy(&format!("the limit of {} waiting requests is reached", self.capacity)))
    }

    fn submit(&self, slice: Slice, work: f64) -> oneshot::Receiver<Reply> {
        let (reply, receiver) = oneshot::channel();
        // If the model has stopped, the job is dropped, and the receiver finds that out.
        let _ = self.jobs.send(Job { slice, work, reply });
        receiver
    }

    pub(crate) async fn predict(&self, slice: Slice, work: f64) -> Reply {
        let reply = self.submit(slice, work).await;
        reply.map_err(|_| Failure::internal("the model failed, and the server's log says why"))?
    }

    pub(crate) fn waiting(&self) -> usize {
        self.capacity - self.places.available_permits()
    }
}

impl Iterator for Batches {
    type Item = Vec<Job>;

    fn next(&mut self) -> Option<Vec<Job>> {
        loop {
            self.waiting.extend(std::iter::from_fn(|| self.jobs.try_recv().ok()));
            // A client that has left needs no answer.
            self.waiting.retain(|job| !job.reply.is_closed());
            if !self.waiting.is_empty() {
                break;
            }
            self.waiting.push(self.jobs.blocking_recv()?);
        }

        self.is_turn_of_oldest = !self.is_turn_of_oldest;
        let mut order: Vec<_> = (0..self.waiting.len()).collect();
        if !self.is_turn_of_oldest {
            order.sort_by(|&a, &b| self.waiting[a].work.total_cmp(&self.waiting[b].work));
        }
        let mut is_chosen = vec![false; order.len()];
        let mut work = 0.0;
        for (rank, index) in order.into_iter().enumerate() {
            if rank == 0 || work + self.waiting[index].work <= 1.0 {
                work += self.waiting[index].work;
                is_chosen[index] = true;
            }
        }
        let mut is_chosen = is_chosen.into_iter();
        Some(self.waiting.extract_if(.., |_| is_chosen.next() == Some(true)).collect())
    }
}

#[cfg(test)]
mod tests {
    use axum::http::StatusCode;

    use super::*;

    #[test]
    fn a_short_request_waits_for_one_long_one_and_abandoned_ones_are_dropped() {
        let (queue, batches) = Queue::new(5);
        let submit = |work| queue.submit(Slice::Photo(Array3::default((0, 0, 0))), work);
        let mut clients = Vec::from([1.0, 0.99, 0.5, 0.98, 0.125, 0.25].map(submit));
        clients.remove(2);
        drop(queue);
        let works: Vec<Vec<_>> = batches.map(|batch| batch.iter().map(|job| job.work).collect()).collect();
        assert_eq!(works, [vec![1.0], vec![0.125, 0.25], vec![0.99], vec![0.98]]);
    }

    #[test]
    fn the_requests_under_way_are_limited() {
        let (queue, _batches) = Queue::new(2);
        let mut places = vec![queue.take_place().unwrap(), queue.take_place().unwrap()];
        assert_eq!(queue.take_place().unwrap_err().status, StatusCode::SERVICE_UNAVAILABLE);
        places.pop();
        assert_eq!(queue.waiting(), 1);
    }
}
