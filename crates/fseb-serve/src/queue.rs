//! The requests that wait for the model, and how they are gathered into batches.

use fseb::Prediction;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};

use crate::body::HeldBody;
use crate::failure::Failure;

/// A batch takes no further request once it has this many inputs, or this many bytes.
const BATCH_INPUTS: usize = 1024;
const BATCH_BYTES: usize = 1 << 20;

/// The prediction for one input, or the cause for which it has none.
pub(crate) type Outcome = Result<Prediction, String>;
pub(crate) type Reply = Result<Vec<Outcome>, Failure>;

pub(crate) struct Job {
    pub body: HeldBody,
    inputs: usize,
    pub reply: oneshot::Sender<Reply>,
}

pub(crate) struct Queue(mpsc::Sender<Job>);

/// The batches of a queue. Each has the requests that came while the last one was predicted, so none waits for company.
pub(crate) struct Batches(mpsc::Receiver<Job>);

impl Queue {
    pub(crate) fn new(capacity: usize) -> (Self, Batches) {
        let (sender, receiver) = mpsc::channel(capacity.max(1));
        (Self(sender), Batches(receiver))
    }

    pub(crate) fn submit(&self, body: HeldBody, inputs: usize) -> Result<oneshot::Receiver<Reply>, Failure> {
        let (reply, receiver) = oneshot::channel();
        match self.0.try_send(Job { body, inputs, reply }) {
            Ok(()) => Ok(receiver),
            Err(TrySendError::Full(_)) => {
                Err(Failure::busy(&format!("the limit of {} waiting requests is reached", self.0.max_capacity())))
            }
            Err(TrySendError::Closed(_)) => Err(Failure::internal("the model has stopped")),
        }
    }

    pub(crate) fn waiting(&self) -> usize {
        self.0.max_capacity() - self.0.capacity()
    }
}

impl Iterator for Batches {
    type Item = Vec<Job>;

    fn next(&mut self) -> Option<Vec<Job>> {
        let mut batch = Vec::new();
        let mut inputs = 0;
        let mut bytes = 0;
        while inputs < BATCH_INPUTS && bytes < BATCH_BYTES {
            let next = if batch.is_empty() { self.0.blocking_recv() } else { self.0.try_recv().ok() };
            let Some(job) = next else { break };
            // A client that has left needs no answer.
            if !job.reply.is_closed() {
                inputs += job.inputs;
                bytes += job.body.bytes.len();
                batch.push(job);
            }
        }
        (!batch.is_empty()).then_some(batch)
    }
}

#[cfg(test)]
mod tests {
    use axum::http::StatusCode;

    use super::*;

    #[test]
    fn waiting_requests_are_limited_and_batched_and_abandoned_ones_are_dropped() {
        let (queue, batches) = Queue::new(5);
        let mut clients =
            Vec::from([1, 2, 3, BATCH_INPUTS, 4].map(|inputs| queue.submit(HeldBody::default(), inputs).unwrap()));
        assert_eq!(queue.waiting(), 5);
        assert_eq!(queue.submit(HeldBody::default(), 1).unwrap_err().status, StatusCode::SERVICE_UNAVAILABLE);
        clients.remove(1);
        drop(queue);
        let inputs: Vec<Vec<_>> = batches.map(|batch| batch.iter().map(|job| job.inputs).collect()).collect();
        assert_eq!(inputs, [vec![1, 3, BATCH_INPUTS], vec![4]]);
    }
}
