//! The thread that runs the model on batches of requests.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fseb::{Model, Policy};
use prometheus::Histogram;
use serde_json::{Map, Value};

use crate::failure::Failure;
use crate::queue::{Batches, Job, Outcome, Reply};

pub(crate) struct Worker {
    pub model: Model,
    pub policy: Policy,
    pub batch_sizes: Histogram,
}

impl Worker {
    /// Runs until the queue is dropped.
    pub(crate) fn run(&self, batches: Batches) {
        for jobs in batches {
            self.batch_sizes.observe(jobs.len() as f64);
            let predict = || if self.model.takes_photos() { self.photos(&jobs) } else { self.rows(&jobs) };
            // After a panic the jobs are dropped, which their requests report as an internal error.
            let Ok(replies) = catch_unwind(AssertUnwindSafe(predict)) else { continue };
            for (job, reply) in jobs.into_iter().zip(replies) {
                let _ = job.reply.send(reply);
            }
        }
    }

    fn photos(&self, jobs: &[Job]) -> Vec<Reply> {
        let photos: Vec<_> = jobs.iter().map(|job| &job.body.bytes).collect();
        match self.model.predict_photos(&photos, &self.policy) {
            Ok(predictions) => {
                let refuse =
                    |cause| Failure::bad_request(format!("the body must be a photo, and cannot be read: {cause}"));
                predictions.into_iter().map(|prediction| Ok(vec![Ok(prediction.map_err(refuse)?)])).collect()
            }
            Err(error) => vec![Err(Failure::internal(error)); jobs.len()],
        }
    }

    fn rows(&self, jobs: &[Job]) -> Vec<Reply> {
        let requests: Vec<_> = jobs.iter().map(|job| job.body.rows::<Value>()).collect();
        let records: Vec<_> = requests.iter().flatten().flatten().filter_map(Value::as_object).collect();
        let mut outcomes = self.predict_records(&records).into_iter();
        let mut outcome_of = |row: &Value| {
            let outcome = row.as_object().and_then(|_| outcomes.next());
            outcome.unwrap_or_else(|| Err("a row must be an object of columns and their values".into()))
        };
        requests.into_iter().map(|rows| Ok(rows?.iter().map(&mut outcome_of).collect())).collect()
    }

    /// If the model refuses the records, each half is tried by itself, so that only those at fault fail.
    fn predict_records(&self, records: &[&Map<String, Value>]) -> Vec<Outcome> {
        if records.is_empty() {
            return Vec::new();
        }
        match self.model.predict_records(records, &self.policy) {
            Ok(predictions) => predictions.into_iter().map(Ok).collect(),
            Err(error) if records.len() == 1 => vec![Err(error.to_string())],
            Err(_) => records.chunks(records.len().div_ceil(2)).flat_map(|half| self.predict_records(half)).collect(),
        }
    }
}
